// Python's // and % on kernel ints. A zero divisor gives 0.

// (a // b, a % b) for 0 <= a <= 2^24 and 0 < b <= 2^24. floor(a / b) is wrong from 33 / 33 on
// NVIDIA, and floor((a + 0.5) / b) from a few million anywhere. A quotient scaled down by 16 ULP
// never overshoots, so each remainder is exact, and the second is below 2 b.
vec2 gk_divmod(float a, float b) {
    float inverse = 0.999999 / b;
    float q = floor(a * inverse);
    q += floor((a - q * b) * inverse);
    float r = a - q * b;
    return gk_pick2(r >= b, vec2(q + 1.0, r - b), vec2(q, r));
}

// The cheap forms go through floats in both modes: llvmpipe divides ints one lane at a time.
Int gk_ifloordiv_narrow(Int a, Int b) { return Int(gk_divmod(float(a), float(b)).x); }

Int gk_imod_narrow(Int a, Int b) { return Int(gk_divmod(float(a), float(b)).y); }

// For |a| < 2^20 and 0 < b < 2^20, where the half keeps the quotient 4 ULP from a whole number.
Int gk_ifloordiv_small(Int a, Int b) { return Int(floor((float(a) + 0.5) / float(b))); }

Int gk_imod_small(Int a, Int b) { return a - gk_ifloordiv_small(a, b) * b; }

#if INT32

// Drivers make this a product. It is right whether their division truncates or floors.
int gk_ifloordiv_literal(int a, int b) {
    int q = a / b;
    return q - int(a - q * b < 0);
}

int gk_imod_literal(int a, int b) { return a - gk_ifloordiv_literal(a, b) * b; }

// As in gk_divmod, two quotients that never overshoot leave r with the sign of a, and below 2 |b|.
// Sizes are compared as negative numbers, because -2^31 has no opposite.
int gk_ifloordiv(int a, int b) {
    float inverse = 0.999999 / float(b == 0 ? 1 : b);
    int q = int(float(a) * inverse);
    q += int(float(a - q * b) * inverse);
    int r = a - q * b, minus_r = -r, minus_b = -b;
    int rest = a < 0 ? r : minus_r, whole = b < 0 ? b : minus_b;
    q += gk_ipick((a < 0) == (b < 0), int(rest <= whole), -int(rest < 0) - int(rest < whole));
    return b == 0 ? 0 : q;
}

int gk_imod(int a, int b) {
    int r = a - gk_ifloordiv(a, b) * b;
    return b == 0 ? 0 : r;
}

int gk_imod_pow2(int a, int b) {
#if ES300
    return a & (b - 1);
#else
    return a - gk_ifloordiv_pow2(a, b) * b;
#endif
}

int gk_ifloordiv_pow2(int a, int b) {
#if ES300
    return (a & -b) / b;
#else
    int q = a / b;
    return q - int(q * b > a);
#endif
}

#else

// For a < 0, a // b is ~(~a // b).
vec2 gk_signed_divmod(float a, float b) {
    float n = gk_pick(b < 0.0, -a, a), d = abs(b);
    vec2 qr = gk_divmod(gk_pick(n < 0.0, -1.0 - n, n), d);
    qr = gk_pick2(n < 0.0, vec2(-1.0, d - 1.0) - qr, qr);
    return gk_pick2(b == 0.0, vec2(0.0), vec2(qr.x, gk_pick(b < 0.0, -qr.y, qr.y)));
}

float gk_ifloordiv(float a, float b) { return gk_signed_divmod(a, b).x; }

float gk_imod(float a, float b) { return gk_signed_divmod(a, b).y; }

// b is a literal, so its reciprocal is exact.
inline float gk_ifloordiv_pow2(float a, float b) { return floor(a * (1.0 / b)); }

float gk_imod_pow2(float a, float b) { return fract(a * (1.0 / b)) * b; }

inline float gk_ifloordiv_narrow_pow2(float a, float b) { return gk_ifloordiv_pow2(a, b); }

inline float gk_ifloordiv_small_pow2(float a, float b) { return gk_ifloordiv_pow2(a, b); }

inline float gk_imod_narrow_pow2(float a, float b) { return gk_imod_pow2(a, b); }

inline float gk_imod_small_pow2(float a, float b) { return gk_imod_pow2(a, b); }

#endif
