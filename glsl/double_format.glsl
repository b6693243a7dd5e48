// How an emulated float64 is held, and how results are brought into that form.
//
// A vec4 stands for (x + y + z) * 2^(64 w), which is always a float64. x is the float nearest to the
// sum, with 2^-32 <= |x| < 2^32, and y the float nearest to the rest, so each number has one form.
// Arithmetic leaves z at zero. It holds the last bits of a number that was loaded or converted.
// With so coarse an exponent, aligning and normalising are selects.
//
// A zero is (+-0, 0, 0, -64) and an infinity (+-inf, 0, 0, 64). A NaN has x = NaN and w >= 64, and
// keeps its sign and payload in y, z and w. codegen/wide_literals.py writes this form too.

#if !NATIVE_FLOAT64

#define TWO_32 4294967296.0
#define TWO_64 1.8446744073709552e19
#define TWO_MINUS_32 2.3283064365386963e-10
#define TWO_MINUS_64 5.421010862427522e-20
#define EDGE_EXPONENT 64.0

// A zero, an infinity or a NaN.
Double gk_dedge(float x) { return vec4(x, 0.0, 0.0, gk_pick(x == 0.0, -EDGE_EXPONENT, EDGE_EXPONENT)); }

// For 2^-96 <= |a.x| < 2^96.
Double gk_dnormalize(vec4 a) {
    bool large = abs(a.x) >= TWO_32, small = abs(a.x) < TWO_MINUS_32;
    float scale = gk_pick(large, TWO_MINUS_64, small ? TWO_64 : 1.0);
    return vec4(a.xyz * scale, a.w + gk_pick(large, 1.0, gk_pick(small, -1.0, 0.0)));
}

// The same, where a.x may also be zero.
Double gk_dfinite(vec4 a) {
    a = gk_dnormalize(a);
    return vec4(a.xyz, gk_pick(a.x == 0.0, -EDGE_EXPONENT, a.w));
}

// The one form of a sum of three floats, each of which is zero or lies above all bits of the next.
vec3 gk_canonical(vec3 parts) {
    vec2 low = gk_quick_sum(parts.y, parts.z), high = gk_quick_sum(parts.x, low.x);
    // If that sum was a tie, the last part decides it.
    float rest = gk_seal(high.y), other = gk_brace(high.x + 2.0 * rest);
    bool tie = gk_pin(other - high.x) == 2.0 * rest, beyond = sign(rest) * sign(low.y) > 0.0;
    high = gk_pick2(tie && beyond, vec2(other, -rest), high);
    return vec3(high.x, gk_quick_sum(high.y, low.y));
}

// x rounded to a multiple of the last place of a positive `bound`, unless it is one by its size.
float gk_to_grid(float x, float bound) {
    float shift = gk_pick(x < 0.0, -bound, bound);
    return gk_pick(abs(x) < bound, gk_pin(x + shift) - shift, x);
}

// The power of two whose last place is that of m.x + m.y as a float64. It is found from the step to
// m.x's neighbour on the side of m.y, which is half as long just below a power of two.
float gk_grid_of(vec2 m) {
    float nudge = abs(m.x) * 7.450580596923828e-8;
    return abs(gk_seal(m.x + gk_pick(m.y < 0.0, -nudge, nudge)) - m.x) * 0.015625;
}

// A pair can hold bits far below float64's last, which must go, or equal numbers would differ.
vec2 gk_snapped(vec2 m) { return gk_quick_sum(m.x, gk_to_grid(m.y, gk_grid_of(m))); }

// A float64 near x is at least twice this far from the next.
float gk_negligible(float x) { return abs(x) * 5.551115123125783e-17; }

// `a` normalised, or what it overflows or vanishes to. `lead` has the sign of the result, and is the
// result where that is a zero, an infinity or a NaN because an operand was one.
Double gk_dlimit(vec4 a, float lead) {
    a = gk_dnormalize(a);
    float size = abs(a.x), limit = gk_pick(a.w < 16.0, INF, float(a.w == 16.0));
    bool below = gk_pick(a.x < 0.0, -a.y, a.y) < gk_pin(limit - size), vanished = size == 0.0 || lead == 0.0;
    vec4 edge = vec4(lead * gk_pick(vanished, ZERO, INF), 0.0, 0.0, gk_pick(vanished, -EDGE_EXPONENT, EDGE_EXPONENT));
    return gk_pick4(below && size != 0.0, a, edge);
}

// (m.x + m.y) * 2^(64 e) as a float64, for 2^-64 <= |m.x| <= 2^64 and a much smaller m.y.
Double gk_dround(vec2 m, float e, float lead) {
    // The last place of this is the smallest subnormal.
    float least = gk_pick(e < -16.0, e == -17.0 ? 137438953472.0 : 2.535301200456459e30, 7.450580596923828e-9);
    least = gk_pick(e < -15.0, least, e == -15.0 ? 4.0389678347315804e-28 : 0.0);
    float high = gk_to_grid(m.x, least), low = gk_brace(gk_seal(high - m.x) - gk_pin(m.y));
    low = gk_to_grid(-low, max(gk_grid_of(m), least));
    return gk_dlimit(vec4(gk_quick_sum(high, low), 0.0, e), lead);
}

#endif
