// float64 sums, products, quotients and square roots.

#if NATIVE_FLOAT64

#if TRUST_DOUBLES

// `precise` forbids fusing and regrouping. Mesa still folds a product with a literal 0 or 1, so
// zeros, infinities and NaNs come from the uniform.
Double gk_dadd(Double a, Double b) { precise double sum = a + b; return sum; }

Double gk_dsub(Double a, Double b) { precise double difference = a - b; return difference; }

Double gk_dmul(Double a, Double b) { precise double product = a * b; return product; }

Double gk_ddiv(Double a, Double b) { precise double quotient = a / b; return quotient; }

Double gk_dsqrt(Double a) { precise double root = sqrt(a); return root; }

#else

// Where the probe found fault with doubles, `precise` is not relied on: each operand is hidden, in its own way.
Double gk_dhide(Double a, int zero) { return packDouble2x32(unpackDouble2x32(a) ^ uvec2(0, zero)); }

Double gk_dleft(Double a) { return gk_dhide(a, floatBitsToInt(ZERO)); }

Double gk_dright(Double a) { return gk_dhide(a, int(ZERO)); }

Double gk_dadd(Double a, Double b) { precise double sum = gk_dleft(a) + gk_dright(b); return sum; }

Double gk_dsub(Double a, Double b) { precise double rest = gk_dleft(a) - gk_dright(b); return rest; }

Double gk_dmul(Double a, Double b) { precise double product = gk_dleft(a) * gk_dright(b); return product; }

Double gk_ddiv(Double a, Double b) { precise double quotient = gk_dleft(a) / gk_dright(b); return quotient; }

// a - x y, with its true sign, where the two nearly cancel.
Double gk_dshortfall(Double a, Double x, Double y) {
    dvec2 product = gk_dexact_product(x, y);
    return gk_dsub(gk_dsub(a, product.x), product.y);
}

// The double that is so many places above a positive one.
Double gk_dnext(Double a, int places) {
    uvec2 words = unpackDouble2x32(a);
    uint low = words.x + uint(places), carry = uint(places > 0 && low < words.x) - uint(places < 0 && low > words.x);
    return packDouble2x32(uvec2(low, words.y + carry));
}

// 2^64 and its inverse, which keep the products below from overflow and from subnormals.
#define ROOT_UP 18446744073709551616.0LF
#define ROOT_DOWN 5.421010862427522e-20LF

// NVIDIA's root is off in its last places. After a step of Newton's method it is off by at most
// one, and Tuckerman's test decides: r is the nearest if r times its neighbours lie either side of `a`.
Double gk_dsqrt(Double a) {
    Double scale = a < 1.0LF ? ROOT_UP : ROOT_DOWN;
    Double scaled = gk_dmul(gk_dmul(a, scale), scale), rough = sqrt(gk_dleft(scaled));
    Double root = gk_dadd(rough, gk_dshortfall(scaled, rough, rough) * 0.5LF / rough);
    Double below = gk_dnext(root, -1), above = gk_dnext(root, 1);
    bool low = gk_dshortfall(scaled, root, above) > 0.0LF, high = gk_dshortfall(scaled, root, below) <= 0.0LF;
    root = gk_dmul(gk_dpick(low, above, high ? below : root), a < 1.0LF ? ROOT_DOWN : ROOT_UP);
    bool finite = gk_disfinite(a), positive = gk_dlt(0.0LF, a);
    return gk_dpick(finite && positive, root, gk_dedge(gk_sqrt(gk_dproxy(a))));
}

#endif

// Dekker's product. Not every driver's `fma` is fused.
dvec2 gk_dhalves(Double a) {
    Double big = gk_dmul(a, 134217729.0LF), high = gk_dsub(big, gk_dsub(big, a));
    return dvec2(high, gk_dsub(a, high));
}

dvec2 gk_dexact_product(Double a, Double b) {
    dvec2 u = gk_dhalves(a), v = gk_dhalves(b);
    Double product = gk_dmul(a, b), rest = gk_dadd(gk_dsub(u.x * v.x, product), u.x * v.y);
    return dvec2(product, gk_dadd(gk_dadd(rest, u.y * v.x), u.y * v.y));
}

Double gk_dscale_up(Double a, Double b) { return gk_dmul(a, b); }

Double gk_dscale_down(Double a, Double b) { return gk_dmul(a, b); }

#else

// The difference of two numbers that are within 1% of each other is exact.
Double gk_dadd(Double a, Double b) {
    bool swap = b.w > a.w || b.w == a.w && abs(b.x) > abs(a.x);
    vec4 large = swap ? b : a, small = swap ? a : b;
    float gap = large.w - small.w;
    small *= gk_pick(gap > 1.5, ZERO, gap > 0.5 ? TWO_MINUS_64 : 1.0);
    vec3 m = gk_ordered_sum(large.xyz, small.xyz);
    vec4 sum = gk_dlimit(vec4(gk_snapped(m.xy), 0.0, large.w), m.x);
    // A term too small to count leaves all 53 bits of the other. Zeros, infinities and NaNs go this way too.
    return gk_pick4(abs(small.x) > gk_negligible(large.x), sum, vec4(m.z, large.yzw));
}

Double gk_dsub(Double a, Double b) { return gk_dadd(a, gk_dneg(b)); }

Double gk_dmul(Double a, Double b) {
    vec2 p = gk_exact_product(a.x, b.x);
    float least = gk_brace(a.y * b.y + a.x * b.z + a.z * b.x), lower = gk_pin(a.y * b.x + least) + a.x * b.y;
    return gk_dround(vec2(p.x, gk_pin(p.y) + gk_seal(lower)), a.w + b.w, gk_hold(a.x * b.x));
}

// Products with a power of two that is at least 1, or less than 1. They keep all 53 bits.
Double gk_dscale_up(Double a, Double b) { return gk_dlimit(vec4(a.xyz * b.x, a.w + b.w), a.x * b.x); }

Double gk_dscale_down(Double a, Double b) {
    Double exact = gk_dscale_up(a, b), rounded = gk_dround(a.xy * b.x, a.w + b.w, a.x * b.x);
    return gk_pick4(exact.w > -16.0 || exact.w == -16.0 && abs(exact.x) > 4.0, exact, rounded);
}

Double gk_ddiv(Double a, Double b) {
    return gk_dround(gk_long_quotient(a.xyz, b.xyz), a.w - b.w, gk_plain_quotient(a.x, b.x));
}

Double gk_dsqrt(Double a) {
    float root = gk_sqrt(a.x), e = floor(a.w * 0.5);
    vec2 m = gk_long_root(a.xyz, root);
    m = gk_snapped(m) * gk_pick(a.w == e + e, 1.0, TWO_32);
    return gk_pick4(abs(a.w) < 32.0 && a.x > 0.0, gk_dnormalize(vec4(m, 0.0, e)), gk_dedge(root));
}

#endif
