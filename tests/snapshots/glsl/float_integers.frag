// Shader 1 of float_integers, on webgl1-float
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D a_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec4 gk_bytes(vec4 texel) { return floor(texel * 255.0 + 0.5); }

float gk_pick(bool c, float a, float b) { return c ? a : b; }

float gk_decode_int_high(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return float(b.z + gk_pick(b.w < 128.0, b.w, b.w - 256.0) * 256.0);
}

float gk_decode_int_low(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return float(b.x + b.y * 256.0);
}

float gk_pin(float x) { return x * gk_special.x; }

bool gk_iadd_fits(float a, float b) { return a * b <= 0.0 || abs(a) <= gk_pin(16777216.0 - abs(b)); }

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_divmod(float a, float b) {
    float inverse = 0.999999 / b;
    float q = floor(a * inverse);
    q += floor((a - q * b) * inverse);
    float r = a - q * b;
    return gk_pick2(r >= b, vec2(q + 1.0, r - b), vec2(q, r));
}

vec2 gk_signed_divmod(float a, float b) {
    float n = gk_pick(b < 0.0, -a, a), d = abs(b);
    vec2 qr = gk_divmod(gk_pick(n < 0.0, -1.0 - n, n), d);
    qr = gk_pick2(n < 0.0, vec2(-1.0, d - 1.0) - qr, qr);
    return gk_pick2(b == 0.0, vec2(0.0), vec2(qr.x, gk_pick(b < 0.0, -qr.y, qr.y)));
}

float gk_ifloordiv(float a, float b) { return gk_signed_divmod(a, b).x; }

float gk_imod(float a, float b) { return gk_signed_divmod(a, b).y; }

bool gk_imul_fits(float a, float b) {
    float odd = 4.0 * fract(a * 0.5) * fract(b * 0.5);
    return abs(a * b) <= 16777216.0 - odd;
}

vec4 gk_encode_halves(float low, float high) {
    vec4 shifted = floor(vec4(low, low, high, high) * vec4(1.0, 0.00390625, 1.0, 0.00390625));
    return fract(shifted * 0.00390625) * (256.0 / 255.0);
}

vec4 gk_encode_int(float n) {
    return gk_encode_halves(n, floor(n * 1.52587890625e-5));
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float a_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * a_step_1;
    float t_2 = floor(t_1);
    float a_u_scale_1 = gk_floats[0].w;
    float a_v_scale_1 = gk_floats[1].x;
    vec4 a_texel_1 = texture2D(a_1, vec2((t_1 - t_2) * a_u_scale_1, (t_2 + 0.5) * a_v_scale_1));
    float t_3 = gk_decode_int_high(a_texel_1);
    float t_4 = gk_decode_int_low(a_texel_1);
    bool t_5 = (t_3 >= (-256.0)) && ((t_3 + min(t_4, 1.0)) <= 256.0);
    float t_6 = t_3 * 65536.0 + t_4;
    float t_7 = t_6 * one_1 - 100.0;
    float divisor_1 = gk_floats[1].y;
    float quotient_1 = gk_ifloordiv(t_7 * one_1, divisor_1);
    float remainder_1 = gk_imod(t_7 * one_1, divisor_1);
    float t_8 = quotient_1 * remainder_1;
    float t_9 = abs(quotient_1);
    bool t_10 = (t_5 && gk_iadd_fits(t_6 * one_1, -100.0)) && gk_imul_fits(t_9, t_9);
    float t_11 = t_9 * t_9;
    bool failed_1 = !(t_10 && gk_iadd_fits(t_8, t_11));
    if ((texel_1 >= texels_1) || failed_1) discard;
    gl_FragColor = gk_encode_int((t_8 + t_11) * one_1) * one_1;
}
