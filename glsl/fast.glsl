// The driver's own functions, for kernels with `fastmath=True`.

inline float gk_div_fast(float a, float b) { return a / b; }

inline float gk_min_fast(float a, float b) { return min(a, b); }

inline float gk_max_fast(float a, float b) { return max(a, b); }

inline float gk_sqrt_fast(float x) { return sqrt(x); }

inline float gk_rsqrt_fast(float x) { return inversesqrt(x); }

inline float gk_exp_fast(float x) { return exp(x); }

inline float gk_exp2_fast(float x) { return exp2(x); }

inline float gk_log_fast(float x) { return log(x); }

inline float gk_log2_fast(float x) { return log2(x); }

inline float gk_log10_fast(float x) { return log2(x) * 0.30103; }

// GLSL leaves a negative base, and 0 to the power of 0, undefined.
float gk_pow_fast(float x, float y) {
    float size = pow(abs(x), y);
    return gk_pick(y == 0.0, 1.0, gk_pick(x < 0.0 && gk_is_odd(y), -size, size));
}

inline float gk_sin_fast(float x) { return sin(x); }

inline float gk_cos_fast(float x) { return cos(x); }

inline float gk_tan_fast(float x) { return tan(x); }

inline float gk_asin_fast(float x) { return asin(x); }

inline float gk_acos_fast(float x) { return acos(x); }

inline float gk_atan_fast(float x) { return atan(x); }

// Mesa's is 2.356 at the origin.
float gk_atan2_fast(float y, float x) { return gk_pick(x == 0.0 && y == 0.0, 0.0, atan(y, x)); }
