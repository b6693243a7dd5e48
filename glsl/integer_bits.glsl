// Bit operators on kernel ints, in two's complement. A shift by 32 or more leaves only the sign.
// Where GLSL has no &, | and ^, the compiler's bit slicing leaves none to call.

inline Int gk_inatural(Int a, Int length) { return a; }

inline float gk_fract(float x) { return fract(x); }

#if INT32 && ES300

inline int gk_ibitand(int a, int b) { return a & b; }
inline int gk_ibitor(int a, int b) { return a | b; }
inline int gk_ibitxor(int a, int b) { return a ^ b; }

int gk_ishl(int a, int n) { return gk_ipick(uint(n) < 32u, a << (n & 31), 0); }

int gk_ishr(int a, int n) { return a >> min(uint(n), 31u); }

#elif INT32

int gk_ishl(int a, int n) {
    int shifted = a * int(gk_pow2(clamp(float(n), 0.0, 30.0)));
    return gk_ipick(n < 0 || n > 31, 0, gk_ipick(n == 31, shifted * 2, shifted));
}

// In two parts that floats hold exactly, since llvmpipe divides by a variable one lane at a time.
int gk_ishr(int a, int n) {
    float scale = gk_pow2(gk_pick(n < 0 || n > 31, -31.0, -float(n)));
    int low = gk_imod_pow2(a, 256);
    return int(floor(float(a - low) * scale)) + int(float(low) * scale);
}

#else

// Only 2^24 itself has a bit that can combine into something out of range.
bool gk_ibitor_fits(float a, float b) { return max(a, b) < 16777216.0 || min(a, b) <= 0.0 || a == b; }

bool gk_ibitxor_fits(float a, float b) { return max(a, b) < 16777216.0 || min(a, b) == 0.0 || a == b; }

float gk_ishl(float a, float n) { return gk_pick(n < 0.0, 0.0, a * gk_pow2(min(n, 32.0))); }

float gk_ishr(float a, float n) { return floor(a * gk_pow2(gk_pick(n < 0.0, -32.0, -min(n, 32.0)))); }

bool gk_ishl_fits(float a, float n) { return abs(gk_ishl(a, n)) <= 16777216.0; }

#endif
