// The numbers in which float64 functions are worked out, so that each is written once.
//
// A Real is a double, or else a pair of floats with no exponent of its own, no infinity and no NaN.
// A Small holds the end of a series, where a float is enough for a pair. 0.1LF is a Real, and 0.1lf a Small.
// Where a Real has too few bits, a number is kept as a float, its head, plus a Real, its tail.

#define LARGEST_HEAD 1.1805916207174113e21
// The exponent of an infinity, and negated that of a zero.
#define FAR_EXPONENT 5000.0

#if NATIVE_FLOAT64

#define Real double
#define Small double
#define REAL_ERROR 2.3e-16
#define REAL_BITS 50.0

#if TRUST_DOUBLES
Real gk_real(float x) { return double(x); }
#else
// A float literal must not become a double one: codegen/wide_literals.py says why.
Real gk_real(float x) { return double(gk_pin(x)); }
#endif

float gk_lead(Real a) { return gk_dto_float(a); }

Small gk_small(Real a) { return a; }

Real gk_of_small(Small a) { return a; }

Real gk_real_sum(float a, float b) { return gk_dadd(gk_to_float64(a), double(gk_pin(b))); }

Real gk_real_product(float a, float b) { return gk_dmul(gk_to_float64(a), double(gk_pin(b))); }

Real gk_real_add(Real a, Real b) { return gk_dadd(a, b); }

Real gk_real_cancel(Real a, Real b) { return gk_dadd(a, b); }

Real gk_real_mul(Real a, Real b) { return gk_dmul(a, b); }

Real gk_real_scale(Real a, float power) { return gk_dmul(a, gk_real(power)); }

Real gk_real_div(Real a, Real b) { return gk_ddiv(a, b); }

Real gk_real_sqrt(Real a) { return gk_dsqrt(a); }

Real gk_real_step(Real c, Real x, Real p) { return gk_dadd(c, gk_dmul(x, p)); }

Real gk_real_rest(Real a) { return gk_dsub(a, double(gk_lead(a))); }

Real gk_real_rint(Real a) { return floor(a + 0.5LF); }

Double gk_dof(Real a) { return a; }

Double gk_dedge(float x) { return double(x); }

float gk_dproxy(Double a) { return gk_pick(gk_disfinite(a) && a != 0.0LF, a < 0.0LF ? -1.0 : 1.0, float(a)); }

float gk_dhead(Double a) { return clamp(gk_dto_float(a), -LARGEST_HEAD, LARGEST_HEAD); }

Real gk_dtail(Double a) { return gk_dpick(abs(gk_dhead(a)) < LARGEST_HEAD, gk_real_rest(a), 0.0LF); }

Real gk_dreal(Double a) { return gk_dpick(abs(gk_dhead(a)) < LARGEST_HEAD, a, double(gk_dhead(a))); }

vec3 gk_dparts(Double a) {
    Real rest = gk_real_rest(a);
    return vec3(gk_lead(a), gk_lead(rest), gk_lead(gk_real_rest(rest)));
}

// The words of |a|, times 2^64 if it is small enough to be subnormal.
uvec2 gk_dnormal_words(Double a) {
    return unpackDouble2x32(gk_dmul(abs(a), abs(a) < 1.0LF ? 18446744073709551616.0LF : 1.0LF));
}

float gk_dexponent(Double a) {
    float biased = float(gk_dnormal_words(a).y >> 20 & 2047u), k = biased - (abs(a) < 1.0LF ? 1087.0 : 1023.0);
    return gk_pick(biased == 0.0, -FAR_EXPONENT, biased == 2047.0 ? FAR_EXPONENT : k);
}

Double gk_dmantissa(Double a) {
    uvec2 words = gk_dnormal_words(a);
    return packDouble2x32(uvec2(words.x, words.y & 0xfffffu | 0x3ff00000u));
}

Double gk_dpow2(int k) { return packDouble2x32(uvec2(0, (k + 1023) << 20)); }

Double gk_dldexp(Real m, float k) {
    int whole = int(clamp(k, -2000.0, 2000.0));
    return gk_dmul(gk_dmul(m, gk_dpow2(whole >> 1)), gk_dpow2(whole - (whole >> 1)));
}

#else

#define Real vec2
#define Small float
// How far off a function's result may be, and below what power of two it tells whole numbers apart.
#define REAL_ERROR 1.6e-14
#define REAL_BITS 44.0

Real gk_real(float x) { return vec2(x, 0.0); }

float gk_lead(Real a) { return a.x; }

Small gk_small(Real a) { return a.x; }

Real gk_of_small(Small a) { return vec2(a, 0.0); }

Real gk_real_sum(float a, float b) { return gk_exact_sum(a, b); }

Real gk_real_product(float a, float b) {
    vec2 p = gk_exact_product(a, b);
    return gk_quick_sum(p.x, p.y);
}

// Its error is relative to the terms, unless one is a plain float.
Real gk_real_add(Real a, Real b) {
    vec2 sum = gk_exact_sum(a.x, b.x);
    return gk_quick_sum(sum.x, gk_pin(sum.y) + gk_seal(gk_pin(a.y) + gk_seal(b.y)));
}

// A sum whose error is relative to the result.
Real gk_real_cancel(Real a, Real b) {
    vec2 high = gk_exact_sum(a.x, b.x), low = gk_exact_sum(a.y, b.y);
    high = gk_quick_sum(high.x, gk_seal(high.y) + low.x);
    return gk_quick_sum(high.x, gk_pin(high.y) + gk_seal(low.y));
}

Real gk_real_mul(Real a, Real b) {
    vec2 p = gk_pair_product(a, b);
    return gk_quick_sum(p.x, p.y);
}

// By a power of two, or its negative.
Real gk_real_scale(Real a, float power) { return a * power; }

Real gk_real_div(Real a, Real b) {
    vec2 q = gk_long_quotient(vec3(a, 0.0), vec3(b, 0.0));
    return gk_quick_sum(q.x, q.y);
}

Real gk_real_sqrt(Real a) {
    vec2 root = gk_long_root(vec3(a, 0.0), gk_sqrt(a.x));
    return gk_pick2(a.x > 0.0, gk_quick_sum(root.x, root.y), vec2(0.0));
}

// c + x p, a step of Horner's rule, for |x p| <= |c|.
Real gk_real_step(Real c, Real x, Real p) {
    vec2 product = gk_pair_product(x, p), sum = gk_quick_sum(c.x, product.x);
    return vec2(sum.x, gk_pin(sum.y) + gk_seal(product.y + c.y));
}

// What the lead leaves out.
Real gk_real_rest(Real a) { return vec2(a.y, 0.0); }

Real gk_real_rint(Real a) {
    float whole = floor(a.x);
    return gk_quick_sum(whole, floor(gk_pin(a.x - whole) + a.y + 0.5));
}

Double gk_dof(Real a) { return gk_dfinite(vec4(gk_snapped(a), 0.0, 0.0)); }

// A float with the sign of `a`, which is a zero, an infinity or a NaN just where `a` is.
float gk_dproxy(Double a) { return a.x; }

// These three take a number beyond LARGEST_HEAD as that, and one below 2^-96 as merely tiny.
float gk_dhead(Double a) { return clamp(gk_dunscaled(a).x, -LARGEST_HEAD, LARGEST_HEAD); }

Real gk_dtail(Double a) { return gk_pick2(abs(gk_dhead(a)) < LARGEST_HEAD, gk_dunscaled(a).yz, vec2(0.0)); }

Real gk_dreal(Double a) { return vec2(gk_dhead(a), gk_dtail(a).x); }

// Three floats whose sum is a mantissa.
vec3 gk_dparts(Double a) { return a.xyz; }

float gk_dfine_exponent(Double a) {
    vec2 split = gk_frexp(abs(a.x));
    return split.y - float(split.x == 1.0 && gk_pick(a.x < 0.0, -a.y, a.y) < 0.0);
}

// |a| is its mantissa, from 1 up to 2, times 2 to this power. A zero or an infinity has a mantissa of 1.
float gk_dexponent(Double a) {
    return gk_pick(abs(a.w) < 32.0, gk_dfine_exponent(a) + 64.0 * a.w, gk_pick(a.w < 0.0, -FAR_EXPONENT, FAR_EXPONENT));
}

Double gk_dmantissa(Double a) {
    float scale = gk_pow2(-gk_dfine_exponent(a));
    return vec4(gk_pick4(abs(a.w) < 32.0, a * gk_pick(a.x < 0.0, -scale, scale), vec4(1.0, 0.0, 0.0, 0.0)).xyz, 0.0);
}

// m * 2^k for any whole k, and 2^-64 <= |m| <= 2^32 or m = 0.
Double gk_dldexp(Real m, float k) {
    float e = floor(k * 0.015625);
    vec4 scaled = gk_dnormalize(vec4(m * gk_pow2(k - 64.0 * e), 0.0, e));
    return gk_dround(scaled.xy, scaled.w, m.x);
}

#endif

Real gk_real_pick(bool c, Real a, Real b) { return c ? a : b; }

Real gk_real_plus(Real a, float b) { return gk_real_add(a, gk_real(b)); }

Real gk_real_times(Real a, float b) { return gk_real_mul(a, gk_real(b)); }

// The float that `a` is within its error of, if there is one. This makes 4 ** 0.5 and log10(1000) exact.
Real gk_real_snap(Real a) {
    float lead = gk_lead(a);
    return gk_real_pick(abs(gk_lead(gk_real_rest(a))) < abs(lead) * REAL_ERROR, gk_real(lead), a);
}

// a + b, with all bits of `a` taken in.
Real gk_dplus(Double a, float b) { return gk_real_add(gk_real_sum(gk_dhead(a), b), gk_dtail(a)); }

// a * a - head * head, which is small.
Real gk_dsquare_excess(Double a) { return gk_real_mul(gk_dtail(a), gk_real_plus(gk_dreal(a), gk_dhead(a))); }

// `result`, or `a` if that is a NaN.
Double gk_dunless_nan(Double result, Double a) { return gk_dpick(gk_disnan(a), a, result); }

// f(a), given size = f(|a|), for an odd function that is a + O(a^3) near zero.
Double gk_dodd(Double size, Double a) {
    bool tiny = abs(gk_dhead(a)) < 7e-9, invalid = gk_disnan(a);
    return gk_dpick(tiny || invalid, a, gk_dwith_sign(size, gk_dproxy(a) < 0.0));
}
