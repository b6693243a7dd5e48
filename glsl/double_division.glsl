// float64 remainders. C's fmod is exact for all operands, and so is this one.
//
// With whole mantissas, |a| = n 2^gap and |b| = m in the same unit. The remainder is n (2^gap mod m) mod m,
// and the power comes from squaring. A Residue is a whole number of either sign, up to 2 m in size.

#if NATIVE_FLOAT64

#define Residue double

Residue gk_residue_of(Double mantissa) { return mantissa * 4503599627370496.0LF; }

Residue gk_residue_pow2(float k) { return gk_real(gk_pow2(k)); }

Residue gk_centred(Residue x, Residue m) { return gk_dsub(x, m * floor(x * (1.0LF / m) + 0.5LF)); }

Residue gk_multiply_residues(Residue x, Residue y, Residue m) {
    dvec2 product = gk_dexact_product(gk_centred(x, m), gk_centred(y, m));
    dvec2 multiple = gk_dexact_product(floor(product.x / m + 0.5LF), m);
    return gk_dadd(gk_dsub(product.x, multiple.x), gk_dsub(product.y, multiple.y));
}

// The residue from 0 up to m, times 2^k.
Double gk_dof_residue(Residue r, Residue m, float k) {
    r = gk_centred(r, m);
    return gk_dldexp(gk_dpick(r < 0.0LF, gk_dadd(r, m), r), k);
}

#else

// Four signed digits in base 2^14, the lowest first.
#define Residue vec4
#define PLACES vec4(1.0, 16384.0, 268435456.0, 4.398046511104e12)
#define PER_PLACE 6.103515625e-5

Residue gk_carried(vec4 digits) {
    vec3 carry = floor(digits.xyz * PER_PLACE + 0.5);
    return (digits - 16384.0 * vec4(carry, 0.0) + vec4(0.0, carry)) * ONE;
}

vec4 gk_residue_digits(float n) {
    vec3 above = floor(n * vec3(PER_PLACE, 3.725290298461914e-9, 2.2737367544323206e-13));
    return vec4(n, above) - 16384.0 * vec4(above, 0.0);
}

Residue gk_residue_of(Double mantissa) {
    vec3 n = mantissa.xyz * 4.503599627370496e15;
    vec4 digits = gk_residue_digits(n.x) * ONE + gk_residue_digits(n.y) * ceil(ONE);
    return gk_carried(gk_carried(digits + vec4(n.z, 0.0, 0.0, 0.0)));
}

Residue gk_residue_pow2(float k) { return gk_residue_digits(gk_pow2(k)) * ONE; }

// The residue of 128 r + digit * y that is nearest to zero. No sum in it passes 2^24.
Residue gk_shift_in(Residue r, float digit, Residue y, Residue m) {
    vec4 sum = 128.0 * r + digit * y;
    float modulus = dot(m, PLACES);
    return gk_carried(sum - floor(dot(sum, PLACES) * (1.0 / modulus) + 0.5) * m);
}

Residue gk_multiply_residues(Residue x, Residue y, Residue m) {
    vec4 high = floor(x * 0.0078125 + 0.5), low = (x - 128.0 * high) * ceil(ONE);
    Residue r = gk_shift_in(gk_shift_in(vec4(0.0), high.w, y, m), low.w, y, m);
    r = gk_shift_in(gk_shift_in(r, high.z, y, m), low.z, y, m);
    r = gk_shift_in(gk_shift_in(r, high.y, y, m), low.y, y, m);
    return gk_shift_in(gk_shift_in(r, high.x, y, m), low.x, y, m);
}

// The residue from 0 up to m, times 2^k.
Double gk_dof_residue(Residue r, Residue m, float k) {
    r += m * float(dot(r, PLACES) < 0.0);
    r.y += floor(r.x * PER_PLACE);
    r.z += floor(r.y * PER_PLACE);
    vec3 low = fract(r.xyz * vec3(PER_PLACE, PER_PLACE, 0.0078125)) * ONE;
    float high = gk_pin(r.w * 128.0 + floor(r.z * 0.0078125)), e = floor(k * 0.015625 + 1.0);
    vec3 parts = vec3(high * 34359738368.0, gk_seal(low.z * 128.0 + low.y) * 268435456.0, low.x * 16384.0);
    return gk_dfinite(vec4(gk_canonical(parts) * gk_pow2(k - 64.0 * e), e));
}

#endif

// 2^(2 n + bit) modulo m, from 2^n. The bit is the one of `gap` worth `place`.
Residue gk_square_residue(Residue power, float gap, float place, Residue m) {
    return gk_multiply_residues(power, power * gk_pick(gk_is_odd(floor(gap * (1.0 / place))), 2.0, 1.0), m);
}

float gk_dgap(Double a, Double b) { return gk_dexponent(a) - gk_dexponent(b); }

// `power` is 2^gap modulo m.
Double gk_dfmod_from(Double a, Double b, Residue power) {
    Residue m = gk_residue_of(gk_dmantissa(b));
    Residue r = gk_multiply_residues(gk_residue_of(gk_dmantissa(a)), power, m);
    Double result = gk_dwith_sign(gk_dof_residue(r, m, gk_dexponent(b) - 52.0), gk_dproxy(a) < 0.0);
    bool finite = gk_disfinite(a), invalid = gk_disnan(b), zero = gk_dproxy(b) == 0.0;
    return gk_dpick(finite && !invalid && !zero, gk_dpick(gk_dgap(a, b) < 0.0, a, result), gk_dedge(NAN));
}

Double gk_dfmod(Double a, Double b) {
    float gap = gk_dgap(a, b);
    Residue power = gk_residue_pow2(clamp(gk_pick(gap > 51.0, floor(gap * 0.015625), gap), 0.0, 51.0));
    if (gap > 51.0) {
        Residue m = gk_residue_of(gk_dmantissa(b));
        power = gk_square_residue(gk_square_residue(power, gap, 32.0, m), gap, 16.0, m);
        power = gk_square_residue(gk_square_residue(power, gap, 8.0, m), gap, 4.0, m);
        power = gk_square_residue(gk_square_residue(power, gap, 2.0, m), gap, 1.0, m);
    }
    return gk_dfmod_from(a, b, power);
}

// For |a| <= 2^50 |b|, or NaN.
Double gk_dfmod_near(Double a, Double b) {
    return gk_dfmod_from(a, b, gk_residue_pow2(clamp(gk_dgap(a, b), 0.0, 51.0)));
}

// Python's % and //, as numpy derives them from r = fmod(a, b).
Double gk_dfloored_remainder(Double b, Double r) {
    Double same = gk_dpick(gk_dproxy(r) == 0.0, gk_dwith_sign(r, gk_dproxy(b) < 0.0), r);
    return gk_dpick(gk_signs_differ(gk_dproxy(r), gk_dproxy(b)), gk_dadd(r, b), same);
}

Double gk_dfloored_quotient(Double a, Double b, Double r) {
    Double q = gk_ddiv(gk_dsub(a, r), b), lower = gk_bto_float64(gk_signs_differ(gk_dproxy(r), gk_dproxy(b)));
    q = gk_dsub(q, lower);
#if NATIVE_FLOAT64
    Double whole = gk_dadd(floor(q), gk_bto_float64(gk_dsub(q, floor(q)) > 0.5LF));
#else
    Double whole = gk_drint(q);
#endif
    float plain = gk_plain_quotient(gk_dproxy(a), gk_dproxy(b));
    whole = gk_dpick(gk_dproxy(whole) == 0.0, gk_dedge(plain * ZERO), whole);
    return gk_dpick(gk_dproxy(b) == 0.0, gk_dedge(plain), whole);
}

Double gk_dmod(Double a, Double b) { return gk_dfloored_remainder(b, gk_dfmod(a, b)); }

Double gk_dfloordiv(Double a, Double b) { return gk_dfloored_quotient(a, b, gk_dfmod(a, b)); }

Double gk_dmod_near(Double a, Double b) { return gk_dfloored_remainder(b, gk_dfmod_near(a, b)); }

Double gk_dfloordiv_near(Double a, Double b) { return gk_dfloored_quotient(a, b, gk_dfmod_near(a, b)); }
