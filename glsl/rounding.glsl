// Signs, classes and rounding of floats. Only == and != are relied on to treat NaN properly:
// min, max and clamp swallow it, and optimisers turn !(x < y) into x >= y. Mesa also turns
// abs(x) > 0.0 into x != 0.0, which comparing with ZERO prevents.

// A compiler that assumes there are no NaNs would fold x != x.
bool gk_isnan(float x) { return x != gk_seal(x); }

bool gk_isinf(float x) { return abs(x) == INF; }

bool gk_isfinite(float x) { return !gk_isnan(x) && abs(x) != INF; }

// Without bit casts, only its reciprocal tells -0.0 from 0.0, and nothing tells the sign of a NaN.
bool gk_signbit(float x) {
#if ES300
    return floatBitsToInt(x) < 0;
#else
    // Mesa 26 may merge the two comparisons into one that holds for NaN.
    return (x < 0.0 || ONE / x == -INF) && !gk_isnan(x);
#endif
}

float gk_copysign(float x, float y) { return abs(x) * gk_pick(gk_signbit(y), -ONE, ONE); }

// f(x), given size = f(|x|), for an odd function. It keeps a zero's sign and a NaN.
float gk_odd(float size, float x) { return gk_pick(x > ZERO, size, gk_pick(x < ZERO, -size, x)); }

float gk_sign(float x) { return gk_pick(x == 0.0, ZERO, gk_odd(ONE, x)); }

inline float gk_abs(float x) { return abs(x); }

// Both sides are disguised, or Mesa turns a > a - y into y > 0, which is wrong for infinities.
float gk_min(float a, float b) {
    float first = gk_seal(a), second = gk_pin(b);
    return first < second || first != a ? first : second;
}

float gk_max(float a, float b) {
    float first = gk_seal(a), second = gk_pin(b);
    return first > second || first != a ? first : second;
}

inline float gk_floor(float x) { return floor(x); }

inline float gk_ceil(float x) { return ceil(x); }

#if ES300

inline float gk_trunc(float x) { return trunc(x); }

inline float gk_rint(float x) { return roundEven(x); }

#else

float gk_trunc(float x) { return gk_pick(x < 0.0, ceil(x), floor(x)); }

float gk_rint(float x) {
    float whole = floor(abs(x)), rest = abs(x) - whole;
    bool odd = gk_is_odd(whole);
    return gk_odd(whole + float(rest > 0.5 || rest == 0.5 && odd), x);
}

#endif
