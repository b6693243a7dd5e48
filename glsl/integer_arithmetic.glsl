// Kernel ints are GLSL ints that wrap, or whole floats within +-2^24.

#if INT32

inline int gk_to_int(float x) { return int(x); }

// Mesa turns float(int(x)) into a truncation, which gives -0.0 for -0.5. Adding zero repairs it.
inline float gk_to_float(int n) { return float(n) + ZERO; }

#if ES300
inline int gk_imin(int a, int b) { return min(a, b); }
inline int gk_imax(int a, int b) { return max(a, b); }
inline int gk_iabs(int n) { return abs(n); }
#else
int gk_imin(int a, int b) { return a < b ? a : b; }
int gk_imax(int a, int b) { return a > b ? a : b; }
int gk_iabs(int n) { return gk_ipick(n < 0, -n, n); }
#endif

// Square and multiply, on (result, base, exponent). A loop would spend Mesa 22's iteration budget.
ivec3 gk_ipow_bit(ivec3 s) {
    int rest = s.z / 2;
    return ivec3(s.x * (s.z == rest * 2 ? 1 : s.y), s.y * s.y, rest);
}

ivec3 gk_ipow_5_bits(ivec3 s) { return gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(s))))); }

// After 15 squarings the base is 0, or 1 + u with u * u = 0 modulo 2^32, whose nth power is 1 + n u.
int gk_ipow(int a, int n) {
    // A negative power truncates to 0, unless the base is +-1.
    ivec3 s = ivec3(n >= 0 || a == 1 || a == -1, a, gk_ipick(n < 0, n + 2147483647 + 1, n));
    s = gk_ipow_5_bits(gk_ipow_5_bits(gk_ipow_5_bits(s)));
    return s.x * gk_ipick(s.y == 0, int(s.z == 0), 1 + s.z * (s.y - 1));
}

#else

inline float gk_to_int(float x) { return gk_trunc(x); }

// A whole float may be -0.0, as 0 * -1 is. Adding a zero that the optimiser cannot see repairs it.
// The factor keeps integer sums from being regrouped with the float sums that follow.
inline float gk_to_float(float n) { return n * ceil(ONE) + ZERO; }

inline float gk_imin(float a, float b) { return min(a, b); }
inline float gk_imax(float a, float b) { return max(a, b); }
inline float gk_iabs(float n) { return abs(n); }

// Square and multiply, on (result, base, exponent).
vec3 gk_ipow_bit(vec3 s) { return vec3(s.x * (gk_is_odd(s.z) ? s.y : 1.0), s.y * s.y, floor(s.z * 0.5)); }

// Past an exponent of 24 only 0 and +-1 stay in range, and for them only its parity matters.
float gk_ipow(float a, float n) {
    vec3 s = vec3(1.0, a, gk_pick(abs(n) < 30.0, abs(n), gk_is_odd(n) ? 31.0 : 30.0));
    s = gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(gk_ipow_bit(s)))));
    return n < 0.0 && abs(a) != 1.0 ? 0.0 : s.x;
}

// Whether the exact result is within +-2^24. The rounded one cannot tell: 2^24 + 1 rounds to 2^24.
bool gk_iadd_fits(float a, float b) { return a * b <= 0.0 || abs(a) <= gk_pin(16777216.0 - abs(b)); }

bool gk_imul_fits(float a, float b) {
    float odd = 4.0 * fract(a * 0.5) * fract(b * 0.5);
    return abs(a * b) <= 16777216.0 - odd;
}

// 2^24 + 1 is no perfect power.
bool gk_ipow_fits(float a, float n) { return abs(gk_ipow(a, n)) <= 16777216.0; }

#endif
