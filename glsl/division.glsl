// Float division and remainders.

#if TRUST_DIV

inline float gk_div(float a, float b) { return a / b; }

#else

// A GPU divides by multiplying with a rough reciprocal, so that 33 / 33 < 1. Correcting the first
// 12 bits of the quotient by their exact remainder gives the true quotient wherever that is a
// float32. Scaling keeps the remainder and the reciprocal from flushing to zero.
float gk_div(float a, float b) {
    float scale = max(abs(a), abs(b)) > 1e30 ? 2.3283064365386963e-10 : 1.0;
    scale = min(abs(a), abs(b)) < 1e-21 ? 72057594037927936.0 : scale;
    a = gk_hold(a * scale);
    b = gk_hold(b * scale);
    float q = a / b, head = gk_head(q), b_head = gk_head(b);
    float rest = gk_pin(a - head * b_head) - head * gk_seal(b - b_head), refined = gk_pin(head + rest / b);
    return abs(q) > 1e-27 && abs(q) < 1e34 ? refined : q;
}

#endif

// (high, low) with n = 4096 high + low and |low| <= 2048.
vec2 gk_digits(float n) {
    float high = floor(n * 0.000244140625 + 0.5);
    return vec2(high, gk_pin(n - high * 4096.0));
}

// The residue of x * y modulo m nearest to zero, by long division in base 4096 with exact steps.
// All three are whole, with 2^23 <= m < 2^24, |x| <= 2^23, and |y| <= 2^23 or y = 2 x.
float gk_multiply_mod(float x, float y, float m) {
    vec2 u = gk_digits(x), v = gk_digits(y), d = gk_digits(m);
    float inverse = 1.0 / m, q = floor(x * y * (inverse * 0.000244140625) + 0.5);
    float upper = gk_pin(u.x * v.x - q * d.x) * 4096.0 + gk_seal(u.x * v.y + u.y * v.x - q * d.y);
    q = floor((upper * 4096.0 + u.y * v.y) * inverse + 0.5);
    return gk_pin(gk_pin(gk_pin(upper) - q * d.x) * 4096.0 + gk_seal(u.y * v.y - q * d.y));
}

// 2^(2 n + bit) modulo m, from 2^n. The bit is the one of `exponent` worth `place`.
float gk_square_mod(float power, float exponent, float place, float m) {
    return gk_multiply_mod(power, power * (gk_is_odd(floor(exponent * (1.0 / place))) ? 2.0 : 1.0), m);
}

// C's fmod is exact for all operands. With whole mantissas, a = n 2^gap and b = m in the same unit.
// `power` is 2^gap modulo m.
float gk_fmod_from(float a, float b, vec2 top, vec2 bottom, float power) {
    float m = bottom.x * 8388608.0;
    float r = gk_multiply_mod(gk_pin(top.x - bottom.x) * 8388608.0, power, m);
    r = gk_odd(gk_ldexp(abs(gk_pick(r < 0.0, r + m, r)) * 1.1920928955078125e-7, bottom.y), a);
    r = abs(a) < abs(b) ? a : r;
    return abs(b) < SMALLEST_NORMAL || gk_isnan(b) || !gk_isfinite(a) ? NAN : r;
}

float gk_fmod(float a, float b) {
    vec2 top = gk_frexp(abs(a)), bottom = gk_frexp(abs(b));
    float m = bottom.x * 8388608.0, gap = top.y - bottom.y;
    float power = gk_pow2(gk_pick(gap > 22.0, floor(gap * 0.0625), gap));
    if (gap > 22.0) {
        power = gk_square_mod(gk_square_mod(power, gap, 8.0, m), gap, 4.0, m);
        power = gk_square_mod(gk_square_mod(power, gap, 2.0, m), gap, 1.0, m);
    }
    return gk_fmod_from(a, b, top, bottom, power);
}

// For |a| <= 2^22 |b|, or NaN.
float gk_fmod_near(float a, float b) {
    vec2 top = gk_frexp(abs(a)), bottom = gk_frexp(abs(b));
    return gk_fmod_from(a, b, top, bottom, gk_pow2(top.y - bottom.y));
}

// Python's % and //, step for step as numpy derives them from r = fmod(a, b).
bool gk_signs_differ(float r, float b) { return r < 0.0 && b > 0.0 || r > 0.0 && b < 0.0; }

float gk_floored_remainder(float b, float r) {
    float zero = gk_pick(b < 0.0, -ZERO, ZERO), wrapped = gk_pin(r) + gk_seal(b);
    return gk_pick(gk_signs_differ(r, b), wrapped, r == 0.0 ? zero : r);
}

float gk_floored_quotient(float a, float b, float r) {
    float q = gk_pin(gk_div(gk_pin(gk_seal(a) - r), b)) - float(gk_signs_differ(r, b));
    float whole = floor(q), plain = a / b;
    whole += float(q - whole > 0.5);
    return gk_pick(b == 0.0, plain, gk_pick(q == 0.0, plain * ZERO, whole));
}

float gk_mod(float a, float b) { return gk_floored_remainder(b, gk_fmod(a, b)); }

float gk_floordiv(float a, float b) { return gk_floored_quotient(a, b, gk_fmod(a, b)); }

float gk_mod_near(float a, float b) { return gk_floored_remainder(b, gk_fmod_near(a, b)); }

float gk_floordiv_near(float a, float b) { return gk_floored_quotient(a, b, gk_fmod_near(a, b)); }

// b is a literal power of two, so every step is exact.
float gk_fmod_pow2(float a, float b) { return gk_odd(gk_pin(abs(a)) - floor(abs(a) * (1.0 / b)) * b, a); }

float gk_mod_pow2(float a, float b) { return gk_floored_remainder(b, gk_fmod_pow2(a, b)); }

float gk_floordiv_pow2(float a, float b) { return gk_floored_quotient(a, b, gk_fmod_pow2(a, b)); }
