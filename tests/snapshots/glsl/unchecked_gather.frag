// Shader 1 of unchecked_gather, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D places_1;
uniform sampler2D values_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec4 gk_bytes(vec4 texel) { return floor(texel * 255.0 + 0.5); }

float gk_pick(bool c, float a, float b) { return c ? a : b; }

int gk_decode_int_high(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return int(b.z + gk_pick(b.w < 128.0, b.w, b.w - 256.0) * 256.0);
}

int gk_decode_int_low(vec4 texel) {
    vec4 b = gk_bytes(texel);
    return int(b.x + b.y * 256.0);
}

int gk_decode_int(vec4 texel) {
    return gk_decode_int_high(texel) * int(65536) + gk_decode_int_low(texel);
}

ivec4 gk_iselect(bvec4 c, ivec4 a, ivec4 b) {
    return ivec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

int gk_imin(int a, int b) { return a < b ? a : b; }

ivec4 gk_imin(ivec4 a, ivec4 b) {
    return ivec4(gk_imin(a.x, b.x), gk_imin(a.y, b.y), gk_imin(a.z, b.z), gk_imin(a.w, b.w));
}

int gk_imax(int a, int b) { return a > b ? a : b; }

ivec4 gk_imax(ivec4 a, ivec4 b) {
    return ivec4(gk_imax(a.x, b.x), gk_imax(a.y, b.y), gk_imax(a.z, b.z), gk_imax(a.w, b.w));
}

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

ivec4 gk_ifloordiv_pow2(ivec4 a, ivec4 b) {
    return ivec4(gk_ifloordiv_pow2(a.x, b.x), gk_ifloordiv_pow2(a.y, b.y), gk_ifloordiv_pow2(a.z, b.z), gk_ifloordiv_pow2(a.w, b.w));
}

vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    ivec4 thread_x_1 = int(texel_1) * 4 + ivec4(0, 1, 2, 3);
    float places_step_1 = gk_floats[0].z;
    vec4 t_1 = (vec4(thread_x_1) + 0.5) * places_step_1;
    vec4 t_2 = floor(t_1);
    float places_u_scale_1 = gk_floats[0].w;
    vec4 t_3 = (t_1 - t_2) * places_u_scale_1;
    float places_v_scale_1 = gk_floats[1].x;
    vec4 t_4 = (t_2 + 0.5) * places_v_scale_1;
    vec4 places_texel_1 = texture2D(places_1, vec2(t_3.x, t_4.x));
    vec4 places_texel_2 = texture2D(places_1, vec2(t_3.y, t_4.y));
    vec4 places_texel_3 = texture2D(places_1, vec2(t_3.z, t_4.z));
    vec4 places_texel_4 = texture2D(places_1, vec2(t_3.w, t_4.w));
    ivec4 t_5 = ivec4(gk_decode_int(places_texel_1), gk_decode_int(places_texel_2), gk_decode_int(places_texel_3), gk_decode_int(places_texel_4));
    int values_shape_1 = gk_ints[0].x;
    ivec4 t_6 = gk_iselect(lessThan(t_5, ivec4(0)), t_5 + values_shape_1, t_5);
    ivec4 t_7 = gk_imax(gk_imin(t_6, ivec4(values_shape_1 - 1)), ivec4(0));
    ivec4 t_8 = gk_ifloordiv_pow2(t_7, ivec4(4));
    ivec4 t_9 = t_7 - t_8 * 4;
    float values_step_1 = gk_floats[1].y;
    vec4 t_10 = (vec4(t_8) + 0.5) * values_step_1;
    vec4 t_11 = floor(t_10);
    float values_u_scale_1 = gk_floats[1].z;
    vec4 t_12 = (t_10 - t_11) * values_u_scale_1;
    float values_v_scale_1 = gk_floats[1].w;
    vec4 t_13 = (t_11 + 0.5) * values_v_scale_1;
    vec4 values_texel_1 = texture2D(values_1, vec2(t_12.x, t_13.x));
    vec4 values_texel_2 = texture2D(values_1, vec2(t_12.y, t_13.y));
    vec4 values_texel_3 = texture2D(values_1, vec2(t_12.z, t_13.z));
    vec4 values_texel_4 = texture2D(values_1, vec2(t_12.w, t_13.w));
    vec4 t_14 = vec4(values_texel_1.x, values_texel_2.x, values_texel_3.x, values_texel_4.x);
    vec4 t_15 = vec4(values_texel_1.y, values_texel_2.y, values_texel_3.y, values_texel_4.y);
    vec4 t_16 = vec4(values_texel_1.z, values_texel_2.z, values_texel_3.z, values_texel_4.z);
    vec4 t_17 = vec4(values_texel_1.w, values_texel_2.w, values_texel_3.w, values_texel_4.w);
    vec4 t_18 = gk_select(lessThan(t_9, ivec4(2)), gk_select(lessThan(t_9, ivec4(1)), t_14, t_15), gk_select(lessThan(t_9, ivec4(3)), t_16, t_17));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = t_18 * one_1;
}
