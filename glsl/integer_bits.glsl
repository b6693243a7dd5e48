// Bit operators on kernel ints, in two's complement. A shift by 32 or more leaves only the sign.

#if INT32 && ES300

inline int gk_ibitand(int a, int b) { return a & b; }
inline int gk_ibitand8(int a, int b) { return a & b; }
inline int gk_ibitand16(int a, int b) { return a & b; }
inline int gk_ibitand24(int a, int b) { return a & b; }
inline int gk_ibitor(int a, int b) { return a | b; }
inline int gk_ibitxor(int a, int b) { return a ^ b; }

int gk_ishl(int a, int n) { return gk_ipick(uint(n) < 32u, a << (n & 31), 0); }

int gk_ishr(int a, int n) { return a >> min(uint(n), 31u); }

#else

// The AND of the four bits from the place value `unit` up. A bit is set where the fraction of
// the number over twice its place value reaches a half.
float gk_and_nibble(float a, float b, float unit) {
    vec4 places = vec4(1.0, 2.0, 4.0, 8.0) * unit, scales = 0.5 / places;
    return dot(step(0.5, fract(a * scales)) * step(0.5, fract(b * scales)), places);
}

float gk_and8(float a, float b) { return gk_and_nibble(a, b, 1.0) + gk_and_nibble(a, b, 16.0); }

float gk_and16(float a, float b) {
    return gk_and8(a, b) + gk_and_nibble(a, b, 256.0) + gk_and_nibble(a, b, 4096.0);
}

float gk_and24(float a, float b) {
    return gk_and16(a, b) + gk_and_nibble(a, b, 65536.0) + gk_and_nibble(a, b, 1048576.0);
}

// For operands from 0 to below 2^8, 2^16 and 2^24.
Int gk_ibitand8(Int a, Int b) { return Int(gk_and8(float(a), float(b))); }

Int gk_ibitand16(Int a, Int b) { return Int(gk_and16(float(a), float(b))); }

Int gk_ibitand24(Int a, Int b) { return Int(gk_and24(float(a), float(b))); }

#if INT32

int gk_ibitand(int a, int b) {
    int high_a = gk_ifloordiv_pow2(a, 65536), high_b = gk_ifloordiv_pow2(b, 65536);
    return gk_ibitand16(high_a, high_b) * 65536 + gk_ibitand16(a - high_a * 65536, b - high_b * 65536);
}

int gk_ibitor(int a, int b) { return a + b - gk_ibitand(a, b); }

int gk_ibitxor(int a, int b) { return a + b - 2 * gk_ibitand(a, b); }

int gk_ishl(int a, int n) {
    int shifted = a * int(gk_pow2(clamp(float(n), 0.0, 30.0)));
    return gk_ipick(n < 0 || n > 31, 0, gk_ipick(n == 31, shifted * 2, shifted));
}

int gk_ishr(int a, int n) {
    int shifted = gk_ifloordiv_pow2(a, int(gk_pow2(clamp(float(n), 0.0, 30.0))));
    return gk_ipick(n < 0 || n > 30, -int(a < 0), shifted);
}

#else

// (high, low) with n = high * 2^24 + low, where high is -1, 0 or 1.
vec2 gk_split24(float n) {
    float high = floor(n * 5.9604644775390625e-8);
    return vec2(high, gk_pin(n - high * 16777216.0));
}

float gk_ibitand(float a, float b) {
    vec2 u = gk_split24(a), v = gk_split24(b);
    float high = gk_pick(u.x < 0.0, v.x, gk_pick(v.x < 0.0, u.x, u.x * v.x));
    return gk_seal(high * 16777216.0 + gk_pin(gk_and24(u.y, v.y)));
}

// Taking the shared bits away first keeps each step within the range.
float gk_ibitor(float a, float b) { return gk_pin(gk_pin(max(a, b) - gk_ibitand(a, b)) + min(a, b)); }

float gk_ibitxor(float a, float b) {
    float shared_bits = gk_ibitand(a, b);
    return gk_pin(gk_pin(a - shared_bits) + gk_seal(b - shared_bits));
}

// Only 2^24 itself has a bit that can combine into something out of range.
bool gk_ibitor_fits(float a, float b) { return max(a, b) < 16777216.0 || min(a, b) <= 0.0 || a == b; }

bool gk_ibitxor_fits(float a, float b) { return max(a, b) < 16777216.0 || min(a, b) == 0.0 || a == b; }

float gk_ishl(float a, float n) { return gk_pick(n < 0.0, 0.0, a * gk_pow2(min(n, 32.0))); }

float gk_ishr(float a, float n) { return floor(a * gk_pow2(gk_pick(n < 0.0, -32.0, -min(n, 32.0)))); }

bool gk_ishl_fits(float a, float n) { return abs(gk_ishl(a, n)) <= 16777216.0; }

#endif
#endif
