// sin, cos and tan over all of float32. Built-in ones are off by as much as 2e-4 within one turn.
//
// A reduction returns (r, k) with x = k pi / 2 + r up to whole turns, a whole k, and |r| <= pi / 4.

#define PI 3.14159265
#define HALF_PI 1.57079633
#define NEAR_LIMIT 6400.0

// Up to NEAR_LIMIT, k has 12 bits, so its products with the 12-bit pieces of pi / 2 are exact.
vec2 gk_reduce_near(float x) {
    float k = floor(x * 0.636619772 + 0.5);
    float r = gk_pin(gk_seal(x) - k * 1.5703125);
    r = gk_pin(r - k * 0.0004837512969970703);
    r = gk_pin(r - k * 7.549533620476723e-8);
    return vec2(r - k * 2.5633440682570896e-12, k);
}

// Payne and Hanek's reduction, for any larger x: long multiplication by 1 / (2 pi) in base 4096,
// leaving out the digits that only add whole turns. Digits are signed, so column sums are exact.
vec2 gk_reduce_far(float x) {
    // Slide a window of eight digits along 1 / (2 pi), and x the other way, until |x| < 2^23.
    vec4 u = vec4(0.0, 652.0, -415.0, -583.0), v = vec4(913.0, 85.0, -1409.0, 157.0);
    vec4 w = vec4(1524.0, 2005.0, -713.0, 1795.0), next = vec4(1753.0, -1450.0, 1615.0, 270.0);
    bool far = abs(x) >= 5.764607523034235e17, farther = abs(x) >= 1.6225927682921336e32;  // 2^59, 2^107
    x *= gk_pick(farther, 1.2621774483536189e-29, far ? 3.552713678800501e-15 : 1.0);
    u = gk_pick4(farther, w, far ? v : u);
    v = gk_pick4(farther, next, far ? w : v);
    w = gk_pick4(farther, vec4(1040.0), far ? next : w);
    far = abs(x) >= 34359738368.0;
    x *= far ? 5.9604644775390625e-8 : 1.0;
    u = gk_pick4(far, vec4(u.zw, v.xy), u);
    v = gk_pick4(far, vec4(v.zw, w.xy), v);
    w.x = far ? w.z : w.x;
    far = abs(x) >= 8388608.0;
    x *= far ? 0.000244140625 : 1.0;
    u = gk_pick4(far, vec4(u.yzw, v.x), u);
    v = gk_pick4(far, vec4(v.yzw, w.x), v);

    float high = floor(x * 0.000244140625 + 0.5), rest = gk_pin(x - high * 4096.0);
    float middle = floor(rest + 0.5), low = (rest - middle) * 4096.0;
    vec4 columns = low * u + middle * vec4(u.yzw, v.x) + high * vec4(u.zw, v.xy);
    vec2 tail = low * v.xy + middle * v.yz + high * v.zw;
    columns *= vec4(0.000244140625, 5.9604644775390625e-8, 1.4551915228366852e-11, 3.552713678800501e-15);

    float turns = gk_pin(gk_pin(fract(columns.x) - 0.5) + columns.y);
    float k = floor((turns + columns.z) * 4.0 + 0.5);
    float r = gk_pin(gk_pin(gk_pin(turns - 0.25 * k) + columns.z) + columns.w);
    return vec2((r + (tail.x + tail.y * 0.000244140625) * 8.673617379884035e-19) * 6.28318531, k + 2.0);
}

vec2 gk_reduce(float x) {
    vec2 reduced = gk_reduce_near(x);
    if (abs(x) > NEAR_LIMIT) reduced = gk_reduce_far(x);
    return reduced;
}

float gk_sin_reduced(float r, float k) {
    float turns = fract(k * 0.25), z = r * r;
    // The factor in front of a polynomial, then its coefficients: a cosine's, or a sine's.
    vec4 c = vec4(r, -0.166666552, 0.00833218824, -0.00019518008);
    c = abs(turns - 0.5) == 0.25 ? vec4(1.0, -0.499998927, 0.0416561589, -0.00135959289) : c;
    return gk_pick(turns < 0.5, c.x, -c.x) * gk_pin(1.0 + z * (c.y + z * (c.z + z * c.w)));
}

float gk_tan_reduced(float r, float k) {
    float z = r * r, p = 0.05335816 + z * (0.0246107653 + z * (0.00284178765 + z * 0.0095443828));
    float t = r * (1.0 + z * (0.333331287 + z * (0.133394793 + z * p)));
    return gk_pick(gk_is_odd(k), -1.0 / t, t);
}

float gk_sin(float x) {
    vec2 reduced = gk_reduce(x);
    return gk_sin_reduced(reduced.x, reduced.y);
}

float gk_cos(float x) {
    vec2 reduced = gk_reduce(x);
    return gk_sin_reduced(reduced.x, reduced.y + 1.0);
}

float gk_tan(float x) {
    vec2 reduced = gk_reduce(x);
    return gk_tan_reduced(reduced.x, reduced.y);
}

// For |x| <= NEAR_LIMIT, or NaN.
float gk_sin_near(float x) {
    vec2 reduced = gk_reduce_near(x);
    return gk_sin_reduced(reduced.x, reduced.y);
}

float gk_cos_near(float x) {
    vec2 reduced = gk_reduce_near(x);
    return gk_sin_reduced(reduced.x, reduced.y + 1.0);
}

float gk_tan_near(float x) {
    vec2 reduced = gk_reduce_near(x);
    return gk_tan_reduced(reduced.x, reduced.y);
}
