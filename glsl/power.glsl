// Powers and roots, exact where the result is a float32. The built-in pow(10, 2) is 99.99999.

#if TRUST_SQRT

// Sealed, or Mesa turns sqrt(x) * sqrt(x) into abs(x).
inline float gk_sqrt(float x) { return sqrt(x) * ceil(ONE); }

#else

// The first 12 bits of the root, corrected by their exact remainder.
float gk_sqrt(float x) {
    float root = sqrt(x), head = gk_head(root);
    float refined = gk_pin(head + (gk_seal(x) - head * head) / (root + head));
    root = x > 1e-27 && x < 1e38 ? refined : root;
    return gk_pick(x < 0.0, NAN, x == 0.0 || x == INF ? x : root);
}

#endif

float gk_rsqrt(float x) {
#if TRUST_SQRT && TRUST_DIV
    return ONE / sqrt(x);
#elif TRUST_RSQRT
    return gk_seal(inversesqrt(x));
#else
    float root = inversesqrt(x), head = gk_head(root), d = 1.0 - gk_hold(gk_pin(x * head)) * head;
    float refined = head + head * d * (0.5 + 0.375 * d), edge = gk_pick(x == INF, 0.0, ONE / x);
    return gk_pick(x < 0.0, NAN, x == 0.0 || x == INF ? edge : refined);
#endif
}

float gk_hypot(float x, float y) {
    float large = max(abs(x), abs(y));
    // Scale by 2^-70 or 2^90 where the squares would overflow or vanish.
    vec2 scale = large > 1e15 ? vec2(8.470329472543003e-22, 1.1805916207174113e21) : vec2(1.0);
    scale = large < 1e-12 ? vec2(1.2379400392853803e27, 8.077935669463161e-28) : scale;
    vec2 v = vec2(gk_hold(x * scale.x), gk_hold(y * scale.x));
    float result = gk_sqrt(v.x * v.x + v.y * v.y) * scale.y;
    return gk_isinf(x) || gk_isinf(y) ? INF : result;
}

// A 12-bit estimate, which an exact cube root already equals, and two terms of its correction.
float gk_cbrt(float x) {
    float size = abs(x), third = log2(size) * 0.333333333, k = floor(third);
    float head = gk_head(exp2(third - k)), cube = head * head * head;
    float d = (gk_ldexp(size, -3.0 * k) - cube) / cube;
    float root = gk_odd((head + head * d * (0.333333333 - d * 0.111111111)) * gk_pow2(k), x);
    return size < SMALLEST_NORMAL || size == INF ? x : root;
}

// log2(x) to about 30 bits, as a 12-bit head and the rest.
vec2 gk_log2_extended(float x) {
    vec2 parts = gk_log_split(x);
    float f = parts.x, f_head = gk_head(f), inverse = 1.0 / (2.0 + f);
    // log(1 + f) = 2 atanh(s + ds), where s has 12 bits and s + ds = f / (2 + f).
    float s = gk_head(f * inverse), z = s * s;
    float ds = (gk_pin(gk_pin(f - 2.0 * s) - s * f_head) - s * gk_seal(f - f_head)) * inverse;
    float p = 0.000624456778 + z * (0.961796701 + z * (0.577078879 + z * (0.411921203 + z * 0.336635947)));
    float large = s * 2.884765625;
    float small = gk_seal(s * p + 2.88539008 * ds / (1.0 - s * (s + ds)));
    float head = gk_head(parts.y + large + small);
    return vec2(head, gk_pin(gk_pin(parts.y - head) + large) + small);
}

// 2^(large + small), with one rounding that matters: the last.
float gk_exp2_extended(float large, float small) {
    float total = gk_pin(large + small), k = floor(total + 0.5), f = gk_pin(large - k), g = f + small;
    float head = floor(g * 2048.0 + 0.5) * 0.00048828125;
    float p = 0.0555036217 + g * (0.00961851049 + g * (0.00133902556 + g * 0.000153247369));
    p = 0.240226477 + g * p;
    float rest = gk_seal(head * 3.19461849e-5 + (gk_pin(f - head) + small) * LN2 + g * g * p);
    float result = gk_ldexp(gk_pin(1.0 + head * 0.693115234375) + rest, k);
    return gk_pick(total > 129.0, INF, total < -127.0 ? 0.0 : result);
}

float gk_pow(float x, float y) {
    // Past 2^40, every exponent is even and takes any base but +-1 out of range.
    float size = abs(x), n = clamp(y, -1099511627776.0, 1099511627776.0), n_head = gk_head(n);
    vec2 logarithm = gk_log2_extended(size);
    float rest = gk_seal(gk_pin(n - n_head) * logarithm.x + n * logarithm.y);
    float result = gk_exp2_extended(n_head * logarithm.x, rest);
    bool edge = size < SMALLEST_NORMAL || size == INF;
    result = gk_pick(edge, (size < 1.0) == (y < 0.0) ? INF : ZERO, result);
    result *= gk_signbit(x) && gk_is_odd(n) ? -1.0 : 1.0;
    bool invalid = gk_isnan(x) || gk_isnan(y) || x < 0.0 && !edge && floor(n) != n;
    return gk_pick(x == 1.0 || y == 0.0, 1.0, invalid ? NAN : result);
}
