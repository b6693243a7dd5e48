// Emulated float64 arithmetic without the exponent, for speculative programs: see passes/unscaled.py.
//
// An unscaled Double stands for (x + y + z) / 2^64, and its w means nothing. Its x is a NaN or an infinity
// once the number is lost: by passing about 2^56, by being a factor below 2^-68, or by having no finite value.
// Products and their sums may keep bits below float64's last place, which comparisons overlook.

#if !NATIVE_FLOAT64

Double gk_dto_unscaled(Double a) {
    vec3 parts = (a.xyz * gk_pick(a.w < -0.5, 1.0, TWO_64) - ZERO) * gk_pick(a.w > 0.5, TWO_64, 1.0);
    return vec4(gk_pick(abs(a.w) < 1.5 || a.x == 0.0, parts.x, NAN), parts.yz, 0.0);
}

Double gk_dfrom_unscaled(Double a) {
    vec2 m = gk_pick2(a.z == 0.0, gk_snapped(a.xy), a.xy);
    // The difference keeps the two scales apart, as gk_hold does.
    return gk_dfinite(gk_dnormalize(vec4(gk_pick(a.x == 0.0, a.x, m.x), m.y, a.z, -1.0)) - ZERO);
}

bool gk_dis_lost(Double a) { return !gk_settle(abs(a.x) < INF); }

// `scale`, or NaN if x is so small that a product with it could lose bits.
float gk_unless_tiny(float scale, float x) { return gk_pick(abs(x) < 0.0625 && x != 0.0, NAN, scale); }

// high - excess. An excess of zero is +0.0, so that a zero keeps its sign.
Double gk_dless_excess(float high, float excess) {
    float sum = gk_seal(high - excess);
    return vec4(sum, gk_seal(gk_pin(high - sum) - excess), 0.0, 0.0);
}

Double gk_dadd_unscaled(Double a, Double b) {
    bool swap = abs(b.x) > abs(a.x);
    vec4 large = swap ? b : a, small = swap ? a : b;
    vec3 m = gk_ordered_sum(large.xyz, small.xyz);
    return gk_pick4(abs(small.x) > gk_negligible(large.x), vec4(gk_snapped(m.xy), 0.0, 0.0), vec4(m.z, large.yz, 0.0));
}

// Where a term is a rounded product, the sum can be as uncertain as that term already is.
Double gk_dadd_rounded_unscaled(Double a, Double b) {
    float first = a.x * abs(ONE), second = gk_brace(b.x), sum = gk_pin(first + second), share = gk_seal(sum - first);
    float excess = gk_pin(gk_pin(sum - share) - first) + gk_seal(share - second);
    return gk_dless_excess(sum, gk_brace(gk_pin(excess) - gk_seal(a.y + gk_brace(b.y))));
}

Double gk_dmul_unscaled(Double a, Double b) {
    float x = a.x * gk_unless_tiny(TWO_MINUS_32, a.x), y = b.x * gk_unless_tiny(TWO_MINUS_32, b.x);
    vec2 u = gk_held_halves(x), v = gk_held_halves(y);
    float product = gk_pin(gk_hold(x * y)), middle = gk_seal(u.x * v.y + u.y * v.x);
    float excess = gk_pin(gk_pin(product - u.x * v.x) - middle) - u.y * v.y;
    return gk_dless_excess(product, gk_brace(ZERO + gk_pin(excess) - (x * b.y + a.y * y) * (TWO_MINUS_32 * ceil(ONE))));
}

// By a constant power of two within 2^+-30, which is not unscaled.
Double gk_dscale_up_unscaled(Double a, Double b) { return a * b.x; }

Double gk_dscale_down_unscaled(Double a, Double b) { return a * gk_unless_tiny(b.x, a.x); }

Double gk_ddiv_unscaled(Double a, Double b) {
    vec3 top = a.xyz * gk_unless_tiny(1.0, a.x), bottom = b.xyz * gk_unless_tiny(TWO_MINUS_64, b.x) - ZERO;
    vec2 m = gk_snapped(gk_long_quotient(top, bottom));
    return vec4(gk_pick(a.x == 0.0, gk_seal(a.x) / bottom.x, m.x), m.y, 0.0, 0.0);
}

Double gk_dsqrt_unscaled(Double a) {
    vec2 m = gk_snapped(gk_long_root(a.xyz, gk_sqrt(a.x))) * gk_unless_tiny(TWO_32, a.x);
    return gk_pick4(a.x == 0.0, a, vec4(m, 0.0, 0.0));
}

float gk_unscaled_order(Double a, Double b) {
    float first = gk_seal(a.x);
    return gk_pick(first == b.x, gk_pin(gk_brace(a.y) - b.y) + gk_seal(a.z - b.z), first - b.x);
}

bool gk_dlt_unscaled(Double a, Double b) { return gk_unscaled_order(a, b) < -gk_negligible(b.x); }

bool gk_dle_unscaled(Double a, Double b) { return gk_unscaled_order(a, b) <= gk_negligible(b.x); }

bool gk_deq_unscaled(Double a, Double b) { return abs(gk_unscaled_order(a, b)) <= gk_negligible(b.x); }

#endif
