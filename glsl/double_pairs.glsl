// Sums and products of floats without error: each gives the rounded result and what that left out.
// Every step stands behind a barrier of exact.glsl, and no sum has two terms behind the same one.

// A third barrier for sums, beside gk_pin and gk_seal.
float gk_brace(float x) { return x * floor(ONE); }

// Dekker's, for |a| >= |b| or a = 0.
vec2 gk_quick_sum(float a, float b) {
    a = gk_seal(a);
    b = gk_brace(b);
    float sum = gk_pin(a + b);
    return vec2(sum, b - gk_seal(sum - a));
}

// Knuth's, for any order.
vec2 gk_exact_sum(float a, float b) {
    a = gk_seal(a);
    b = gk_brace(b);
    float sum = gk_pin(a + b), share = gk_seal(sum - a);
    return vec2(sum, gk_pin(a - gk_pin(sum - share)) + gk_seal(b - share));
}

// The sum of two numbers in three floats each, the larger first: as a pair, and then of their first floats alone.
vec3 gk_ordered_sum(vec3 large, vec3 small) {
    vec2 high = gk_quick_sum(large.x, small.x), low = gk_exact_sum(large.y, small.y);
    vec2 m = gk_quick_sum(high.x, gk_seal(high.y) + low.x);
    return vec3(m.x, gk_pin(m.y) + gk_seal(low.y + large.z + small.z), high.x);
}

// The 12-bit float nearest to x. Unlike gk_head it never leaves a rest of more than half a unit,
// so two products of a head and a rest have an exact sum. Rounding the bits would be shorter in
// GLSL ES 3.00, but NVIDIA gave wrong results with that.
float gk_nearest_head(float x) {
    float big = gk_pin(gk_hold(x * 4097.0));
    return gk_brace(big - gk_seal(big - x));
}

// The head and the rest of an x that is already behind a barrier.
vec2 gk_held_halves(float x) {
    float head = gk_nearest_head(x);
    return vec2(head, gk_seal(x - head));
}

vec2 gk_halves(float x) { return gk_held_halves(x * abs(ONE)); }

// Every product here is exact, so fusing changes nothing. The rest may reach a whole unit.
vec2 gk_exact_product(float a, float b) {
    vec2 u = gk_halves(a), v = gk_halves(b);
    float top = u.x * v.x, middle = (u.x * v.y + u.y * v.x) * abs(ONE), sum = gk_pin(top + middle);
    return vec2(sum, gk_pin(middle - gk_pin(sum - top)) + u.y * v.y);
}

// The product of two pairs, whose second part is not yet within half a unit of the first.
vec2 gk_pair_product(vec2 a, vec2 b) {
    vec2 p = gk_exact_product(a.x, b.x);
    return vec2(p.x, gk_pin(p.y) + gk_seal(a.x * b.y + a.y * b.x));
}

// The same for a quotient, by long division in 12-bit digits. Before its last rounding it is
// right to 55 bits however rough the device's division is, so an exact quotient comes out exact.
vec2 gk_long_quotient(vec3 a, vec3 b) {
    vec2 high = gk_halves(b.x), low = gk_halves(b.y);
    float inverse = 1.0 / b.x, first = gk_nearest_head(gk_hold(a.x * inverse));
    float rest = gk_pin(gk_pin(gk_seal(a.x) - first * high.x) - first * high.y);
    float second = gk_nearest_head(gk_hold(rest * inverse));
    rest = gk_pin(rest - second * high.x) - second * high.y;
    vec2 lower = gk_exact_sum(a.y, -first * low.x), left = gk_exact_sum(rest, lower.x);
    float third = gk_nearest_head(gk_hold(left.x * inverse));
    vec2 q = gk_quick_sum(first, second);
    float small = lower.y + left.y + a.z - third * high.y - (second + third) * low.x - q.x * (low.y + b.z);
    float fourth = (gk_pin(left.x - third * high.x) + gk_seal(small)) * inverse;
    q = gk_quick_sum(q.x, gk_pin(q.y) + third);
    return vec2(q.x, gk_pin(q.y) + fourth);
}

// The same for a square root, given that of a.x.
vec2 gk_long_root(vec3 a, float root) {
    vec2 square = gk_exact_product(root, root), parts = gk_halves(root);
    // This takes 25 bits where `root` is not the nearest float.
    vec2 rest = gk_exact_sum(gk_pin(gk_seal(a.x) - square.x), -square.y), left = gk_exact_sum(rest.x, a.y);
    float inverse = 0.5 / root, next = gk_nearest_head(gk_hold(left.x * inverse));
    float small = rest.y + left.y + a.z - next * (2.0 * parts.y + next);
    return vec2(root, next + (gk_pin(left.x - 2.0 * next * parts.x) + gk_seal(small)) * inverse);
}
