// gk.random, bit for bit as in glkernel/_common/random.py. A 12-bit word w is held as w / 4096, so that
// fract() wraps it. Every partial sum is exact in any order, fused or not.

float gk_random_round(float word, float u, float v) {
    float product = u * v * 4096.0;
    return fract(word + product + floor(product) * 0.395263671875);
}

// The low word, the middle word and the signed top byte.
vec3 gk_random_words(Int n) {
#if INT32
    int top = gk_ifloordiv_pow2(n, 16777216);
    float low = float(n - top * 16777216) * 0.000244140625;
#else
    float top = floor(n * 5.9604644775390625e-8);
    float low = gk_pin(n - top * 16777216.0) * 0.000244140625;
#endif
    return vec3(fract(low), vec2(floor(low), top) * 0.000244140625);
}

float gk_random(Int seed, Int counter) {
    vec3 s = gk_random_words(seed), n = gk_random_words(counter);
    float a = n.x, b = s.x, c = n.y, d = s.y;
    a = gk_random_round(a, c - 0.4140625, d - 0.73193359375);
    b = gk_random_round(b, d - 0.23583984375, a - 0.6455078125);
    c = gk_random_round(c, a - 0.31640625, b - 0.60546875);
    d = gk_random_round(d, b - 0.123046875, c - 0.35888671875);
    a = gk_random_round(fract(a + n.z), c - 0.795654296875, d - 0.385009765625);
    b = gk_random_round(fract(b + s.z), d - 0.567626953125, a - 0.08251953125);
    c = gk_random_round(c, a - 0.403076171875, b - 0.557373046875);
    d = gk_random_round(d, b - 0.85546875, c - 0.280029296875);
    a = gk_random_round(a, c - 0.680908203125, d - 0.81005859375);
    b = gk_random_round(b, d - 0.185302734375, a - 0.426025390625);
    c = gk_random_round(c, a - 0.5439453125, b - 0.88818359375);
    d = gk_random_round(d, b - 0.1103515625, c - 0.433837890625);
    // This sum is exact only once fract() has taken d's whole part away.
    return gk_seal(gk_pin(d) + c * 0.000244140625);
}
