// gk.random, bit for bit as in glkernel/_random.py. A 12-bit word w is held as w / 4096, so that
// fract() wraps it. Every partial sum is exact in any order, fused or not.

float gk_random_round(float word, float u, float v) {
    float product = u * v * 4096.0;
    return fract(word + product + floor(product) * 0.000244140625);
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
