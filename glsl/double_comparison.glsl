// Order, signs and classes of float64s. All of these are exact.

// Optimisers turn !(x < y) into x >= y, which is wrong for NaN. They cannot see through this.
bool gk_settle(bool c) { return c == (ONE > 0.5); }

#if NATIVE_FLOAT64

// A compiler that assumes there are no NaNs would fold a == a, so the bits are asked.
bool gk_disnan(Double a) {
    uvec2 words = unpackDouble2x32(a);
    return (words.y & 0x7fffffffu | min(words.x, 1u)) > 0x7ff00000u;
}

bool gk_disinf(Double a) { return abs(a) == double(INF); }

bool gk_disfinite(Double a) { return (unpackDouble2x32(a).y & 0x7fffffffu) < 0x7ff00000u; }

bool gk_dsignbit(Double a) { return unpackDouble2x32(a).y >= 0x80000000u; }

bool gk_deq(Double a, Double b) { precise double first = a * double(ONE); return first == b; }

bool gk_dlt(Double a, Double b) { return gk_settle(a < b); }

bool gk_dle(Double a, Double b) { precise double first = a * double(ONE); return gk_settle(first <= b); }

// Drivers negate by subtracting from zero, or change a NaN on the way.
Double gk_dneg(Double a) { return packDouble2x32(unpackDouble2x32(a) ^ uvec2(0u, 0x80000000u)); }

Double gk_dwith_sign(Double a, bool negative) {
    uvec2 words = unpackDouble2x32(a);
    return packDouble2x32(uvec2(words.x, words.y & 0x7fffffffu | (negative ? 0x80000000u : 0u)));
}

// Without arithmetic on the subnormal itself: see passes/subnormals.py.
Double gk_dmagnify(Double a) {
    uvec2 words = unpackDouble2x32(a);
    Double offset = packDouble2x32(uvec2(0u, words.y & 0x80000000u | 0x43300000u));
    Double count = packDouble2x32(uvec2(words.x, words.y | 0x43300000u)) - offset;
    return gk_dpick((words.y & 0x7ff00000u) == 0u, count, a);
}

Double gk_dsign(Double a) { return gk_dpick(gk_disnan(a), a, double(float(a > 0.0LF) - float(a < 0.0LF))); }

#else

bool gk_disnan(Double a) { return gk_isnan(a.x); }

bool gk_disinf(Double a) { return gk_isinf(a.x); }

bool gk_disfinite(Double a) { return a.w < 32.0; }

bool gk_dsignbit(Double a) { return gk_bpick(gk_isnan(a.x), a.z < 0.0, gk_signbit(a.x)); }

bool gk_deq(Double a, Double b) { return gk_seal(a.x) == b.x && a.y == b.y && a.z == b.z && a.w == b.w; }

// A float with the sign of a - b. It is zero if they are equal, and NaN if either is.
float gk_dorder(Double a, Double b) {
    float first = gk_seal(a.x), lower = gk_pick(a.y == b.y, a.z - b.z, gk_seal(a.y) - b.y);
    return gk_pick(a.w == b.w, gk_pick(first == b.x, lower, first - b.x), gk_pick(a.w > b.w, a.x, -b.x));
}

bool gk_dlt(Double a, Double b) { return gk_settle(gk_dorder(a, b) < ZERO); }

bool gk_dle(Double a, Double b) { return gk_settle(gk_dorder(a, b) <= ZERO); }

Double gk_dneg(Double a) { return vec4(-a.xyz, a.w); }

Double gk_dwith_sign(Double a, bool negative) {
    bool flip = gk_bpick(gk_isnan(a.x), a.z < 0.0, a.x < 0.0) != negative;
    return vec4(abs(a.x) * gk_pick(negative, -ONE, ONE), a.yz * gk_pick(flip, -1.0, 1.0), a.w);
}

Double gk_dsign(Double a) {
    float unit = gk_sign(a.x);
    return gk_pick4(abs(unit) == 1.0, vec4(unit, 0.0, 0.0, 0.0), gk_dedge(unit));
}

#endif

bool gk_dne(Double a, Double b) { return !gk_deq(a, b); }

bool gk_dgt(Double a, Double b) { return gk_dlt(b, a); }

bool gk_dge(Double a, Double b) { return gk_dle(b, a); }

Double gk_dabs(Double a) { return gk_dwith_sign(a, false); }

Double gk_dcopysign(Double a, Double b) { return gk_dwith_sign(a, gk_dsignbit(b)); }

Double gk_dmin(Double a, Double b) {
    bool invalid = gk_disnan(a);
    return gk_dpick(gk_dlt(a, b) || invalid, a, b);
}

Double gk_dmax(Double a, Double b) {
    bool invalid = gk_disnan(a);
    return gk_dpick(gk_dlt(b, a) || invalid, a, b);
}
