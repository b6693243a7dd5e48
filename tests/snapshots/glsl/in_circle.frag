// Shader 1 of in_circle, on minimal
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform vec4 gk_floats[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

float gk_pin(float x) { return x * gk_special.x; }

vec3 gk_random_words(float n) {
    float top = floor(n * 5.9604644775390625e-8);
    float low = gk_pin(n - top * 16777216.0) * 0.000244140625;
    return vec3(fract(low), vec2(floor(low), top) * 0.000244140625);
}

float gk_random_round(float word, float u, float v) {
    float product = u * v * 4096.0;
    return fract(word + product + floor(product) * 0.395263671875);
}

float gk_seal(float x) { return x * ceil(gk_special.x); }

float gk_random(float seed, float counter) {
    float constant0 = 0.061523438; constant0 *= 2.0;
    vec3 s = gk_random_words(seed), n = gk_random_words(counter);
    float a = n.x, b = s.x, c = n.y, d = s.y;
    a = gk_random_round(a, c - 0.4140625, d - 0.73193359375);
    b = gk_random_round(b, d - 0.23583984375, a - 0.6455078125);
    c = gk_random_round(c, a - 0.31640625, b - 0.60546875);
    d = gk_random_round(d, b - constant0, c - 0.35888671875);
    a = gk_random_round(fract(a + n.z), c - 0.795654296875, d - 0.385009765625);
    b = gk_random_round(fract(b + s.z), d - 0.567626953125, a - 0.08251953125);
    c = gk_random_round(c, a - 0.403076171875, b - 0.557373046875);
    d = gk_random_round(d, b - 0.85546875, c - 0.280029296875);
    a = gk_random_round(a, c - 0.680908203125, d - 0.81005859375);
    b = gk_random_round(b, d - 0.185302734375, a - 0.426025390625);
    c = gk_random_round(c, a - 0.5439453125, b - 0.88818359375);
    d = gk_random_round(d, b - 0.1103515625, c - 0.433837890625);
    return gk_seal(gk_pin(d) + c * 0.000244140625);
}

vec4 gk_random(vec4 seed, vec4 counter) {
    return vec4(gk_random(seed.x, counter.x), gk_random(seed.y, counter.y), gk_random(seed.z, counter.z), gk_random(seed.w, counter.w));
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float also_one_1 = abs(gk_special.x);
    bool true_1 = gk_special.x > 0.5;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    vec4 thread_x_1 = texel_1 * 4.0 + vec4(0.0, 1.0, 2.0, 3.0);
    vec4 t_1 = (thread_x_1 * one_1) * 2.0;
    float seed_1 = gk_floats[0].z;
    vec4 t_2 = gk_random(vec4(seed_1), t_1);
    vec4 t_3 = gk_random(vec4(seed_1), (t_1 + 1.0) * also_one_1);
    bvec4 t_4 = lessThan(t_2 * t_2 + t_3 * t_3, vec4(1.0 * one_1));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = (vec4(equal(t_4, bvec4(true_1))) * 0.003921569) * one_1;
}
