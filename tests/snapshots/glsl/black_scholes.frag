// Shader 1 of black_scholes, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D price_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

float gk_hold(float product) { return product - gk_special.y; }

float gk_pin(float x) { return x * gk_special.x; }

float gk_head(float x) {
    float big = min(x * 4096.0, gk_special.z);
    return (gk_pin(x + big) - big) * floor(gk_special.x);
}

float gk_seal(float x) { return x * ceil(gk_special.x); }

float gk_div(float a, float b) {
    float scale = max(abs(a), abs(b)) > 1e30 ? 2.3283064365386963e-10 : 1.0;
    scale = min(abs(a), abs(b)) < 1e-21 ? 72057594037927936.0 : scale;
    a = gk_hold(a * scale);
    b = gk_hold(b * scale);
    float q = a / b, head = gk_head(q), b_head = gk_head(b);
    float rest = gk_pin(a - head * b_head) - head * gk_seal(b - b_head), refined = gk_pin(head + rest / b);
    return abs(q) > 1e-27 && abs(q) < 1e34 ? refined : q;
}

vec4 gk_div(vec4 a, vec4 b) {
    return vec4(gk_div(a.x, b.x), gk_div(a.y, b.y), gk_div(a.z, b.z), gk_div(a.w, b.w));
}

float gk_pow2(float k) {
    return gk_head(exp2(k + 0.0001));
}

float gk_ldexp(float x, float k) {
    bool up = k > 0.0;
    return gk_hold(x * (up ? 4294967296.0 : 2.3283064365386963e-10)) * gk_pow2(k - (up ? 32.0 : -32.0));
}

vec2 gk_log_split(float x) {
    float e = floor(log2(x) + 0.5);
    return vec2(gk_seal(gk_ldexp(x, -e) - 1.0), e);
}

float gk_pick(bool c, float a, float b) { return c ? a : b; }

float gk_log_edges(float result, float x) {
    float constant0 = 5.04871e-29; constant0 *= 2.3283064e-10;
    result = gk_pick(x < constant0, gk_pick(x < 0.0, gk_special.w, -gk_special.z), result);
    return x < gk_special.z ? result : x;
}

float gk_atanh_excess(float z) { return z * (0.33333391 + z * (0.199883744 + z * 0.149476871)); }

float gk_log_reduced(float f) {
    float s = f / (2.0 + f);
    return f - s * (f - 2.0 * gk_atanh_excess(s * s));
}

float gk_log(float x) {
    vec2 parts = gk_log_split(x);
    return gk_log_edges(parts.y * 0.693147181 + gk_log_reduced(parts.x), x);
}

vec4 gk_log(vec4 x) {
    return vec4(gk_log(x.x), gk_log(x.y), gk_log(x.z), gk_log(x.w));
}

float gk_exp_scaled(float x, float extra, float shift) {
    float k = clamp(floor((x + extra) * 1.44269504), -126.0 - shift, 127.0 - shift);
    float r = gk_pin(gk_seal(x) - k * 0.693359375) + (extra - k * -2.12194440e-4);
    float p = 0.500002325 + r * (0.16663143 + r * (0.0418569669 + r * (0.00786510017 + r * 0.00191444368)));
    float result = gk_ldexp(1.0 + gk_pin(r + r * r * p), k + shift);
    return x < -87.33655 - shift * 0.693147181 ? 0.0 : result;
}

float gk_erfc(float x) {
    float size = min(abs(x), 9.35), q = (size - 2.0) / (size + 2.0), head = gk_head(size);
    float p = 0.00865405332 + q * (0.00131550909 + q * (-0.00125595764 + q * -0.000415102055));
    p = 0.164053991 + q * (-0.0542107746 + q * (-0.00805551931 + q * p));
    p = 1.27697837 + q * (-0.0927638933 + q * (-0.16603072 + q * p));
    float gauss = gk_exp_scaled(-head * head, (head - size) * (head + size), 0.0);
    float tail = gauss * gk_div(p, 1.0 + 2.0 * size);
    return gk_pick(x > gk_special.y, tail, gk_pick(x < gk_special.y, 2.0 - tail, 1.0 + x));
}

vec4 gk_erfc(vec4 x) {
    return vec4(gk_erfc(x.x), gk_erfc(x.y), gk_erfc(x.z), gk_erfc(x.w));
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float zero_1 = gk_special.y;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float price_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * price_step_1;
    float t_2 = floor(t_1);
    float price_u_scale_1 = gk_floats[0].w;
    float price_v_scale_1 = gk_floats[1].x;
    vec4 price_texel_1 = texture2D(price_1, vec2((t_1 - t_2) * price_u_scale_1, (t_2 + 0.5) * price_v_scale_1));
    float strike_1 = gk_floats[1].y;
    float volatility_1 = gk_floats[1].z;
    vec4 t_3 = gk_div(gk_log(gk_div(price_texel_1, vec4(strike_1))), vec4(volatility_1));
    vec4 d_1 = t_3 + volatility_1 * 0.5;
    vec4 t_4 = gk_erfc(gk_div(-(d_1 * one_1), vec4(1.4142135 * one_1)));
    vec4 t_5 = price_texel_1 * t_4 * max(0.5, zero_1) - strike_1 * 0.95122945;
    if (texel_1 >= texels_1) discard;
    gl_FragColor = t_5 * one_1;
}
