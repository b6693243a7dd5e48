// Logarithms. Built-in ones are off by up to 39% near 1, and some give numbers for log(-1).

// (f, e) with x = (1 + f) * 2^e and 1 + f from about sqrt(1/2) to sqrt(2), for a positive normal x.
vec2 gk_log_split(float x) {
#if ES300
    int e = (floatBitsToInt(x) - 0x3f3504f3) >> 23;
    return vec2(gk_seal(intBitsToFloat(floatBitsToInt(x) - (e << 23)) - 1.0), e);
#else
    float e = floor(log2(x) + 0.5);
    return vec2(gk_seal(gk_ldexp(x, -e) - 1.0), e);
#endif
}

// atanh(s) / s - 1, given z = s * s <= 0.03.
float gk_atanh_excess(float z) { return z * (0.33333391 + z * (0.199883744 + z * 0.149476871)); }

// log(1 + f) = 2 atanh(s), arranged so that the division's error counts for little.
float gk_log_reduced(float f) {
    float s = f / (2.0 + f);
    return f - s * (f - 2.0 * gk_atanh_excess(s * s));
}

// `result`, unless x is outside the positive normal numbers. NaN is dealt with last, because NVIDIA
// takes -abs(x) to be below any positive literal.
float gk_log_edges(float result, float x) {
    result = gk_pick(x < SMALLEST_NORMAL, gk_pick(x < 0.0, NAN, -INF), result);
    return x < INF ? result : x;
}

float gk_log(float x) {
#if TRUST_LOG2
    x = gk_seal(x);
    float s = (x - 1.0) / (x + 1.0), z = s * s, far = log2(x) * LN2;
    float near = s * (2.0 + z * (0.666664124 + z * (0.400217503 + z * (0.27998212 + z * 0.280294299))));
    return abs(x - 1.25) < 0.75 ? near : far;
#else
    vec2 parts = gk_log_split(x);
    return gk_log_edges(parts.y * LN2 + gk_log_reduced(parts.x), x);
#endif
}

float gk_log2(float x) {
    vec2 parts = gk_log_split(x);
    return gk_log_edges(parts.y + gk_log_reduced(parts.x) * LOG2_E, x);
}

// log10(2) comes in two pieces, which makes the result exact for powers of ten.
float gk_log10(float x) {
    vec2 parts = gk_log_split(x);
    float rest = gk_pin(parts.y * 4.60503898e-6 + gk_log_reduced(parts.x) * 0.434294482);
    return gk_log_edges(parts.y * 0.301025390625 + rest, x);
}

// The last term restores what rounding 1 + x lost.
float gk_log1p(float x) {
    x = gk_seal(x);
    float sum = gk_pin(1.0 + x), lost = x - gk_pin(sum - 1.0);
    vec2 parts = gk_log_split(sum);
    float result = parts.y * LN2 + gk_pin(gk_log_reduced(parts.x) + lost / min(sum, 1e30));
    return gk_pick(x == 0.0, x, gk_log_edges(result, sum));
}
