// asin, acos, atan and atan2. Mesa's own asin is off by 300% for tiny arguments.

// asin(x) for |x| <= 0.5.
float gk_asin_small(float x) {
    float z = x * x;
    float p = 0.166667536 + z * (0.0749525204 + z * (0.0454760417 + z * (0.0241520889 + z * 0.0422118157)));
    return x + x * z * p;
}

// asin(|x|) for |x| <= 0.5, and half of acos(|x|) beyond. NaN past 1.
float gk_asin_folded(float x) {
    float root = gk_sqrt(gk_pin(1.0 - abs(x)) * 0.5);
    return gk_asin_small(gk_pick(abs(x) > 0.5, root, abs(x)));
}

float gk_asin(float x) {
    float angle = gk_asin_folded(x);
    return gk_odd(gk_pick(abs(x) > 0.5, HALF_PI - 2.0 * angle, angle), x);
}

float gk_acos(float x) {
    float angle = gk_asin_folded(x);
    float middle = HALF_PI - gk_pick(x < 0.0, -angle, angle);
    return gk_pick(x > 0.5, 2.0 * angle, gk_pick(x < -0.5, PI - 2.0 * angle, middle));
}

// atan(t) for 0 <= t <= 1.
float gk_atan_small(float t) {
    float z = t * t;
    float p = -0.0758115426 + z * (0.0435600951 + z * (-0.016585093 + z * 0.00297554256));
    return t + t * z * (-0.333331674 + z * (0.199941471 + z * (-0.142142847 + z * (0.106792226 + z * p))));
}

float gk_atan(float x) {
    float size = abs(x), angle = gk_atan_small(gk_pick(size > 1.0, 1.0 / size, size));
    return gk_odd(gk_pick(size > 1.0, HALF_PI - angle, angle), x);
}

float gk_atan2(float y, float x) {
    float small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
    float ratio = gk_div(small, large);
    float angle = gk_atan_small(gk_pick(large == 0.0, 0.0, small == large ? 1.0 : ratio));
    angle = gk_pick(abs(y) > abs(x), HALF_PI - angle, angle);
    angle = gk_copysign(gk_pick(gk_signbit(x), PI - angle, angle), y);
    return gk_isnan(x) || gk_isnan(y) ? NAN : angle;
}
