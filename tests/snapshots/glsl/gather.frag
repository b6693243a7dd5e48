// Shader 1 of gather, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D places_1;
uniform sampler2D values_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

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
    bool t_1 = texel_1 >= texels_1;
    ivec4 thread_x_1 = int(texel_1) * 4 + ivec4(0, 1, 2, 3);
    int shape_1 = gk_ints[0].x;
    bvec4 t_2 = gk_and(bvec4(!t_1), lessThan(thread_x_1, ivec4(shape_1)));
    float places_step_1 = gk_floats[0].z;
    vec4 t_3 = (vec4(thread_x_1) + 0.5) * places_step_1;
    vec4 t_4 = floor(t_3);
    float places_u_scale_1 = gk_floats[0].w;
    vec4 t_5 = (t_3 - t_4) * places_u_scale_1;
    float places_v_scale_1 = gk_floats[1].x;
    vec4 t_6 = (t_4 + 0.5) * places_v_scale_1;
    vec4 places_texel_1 = texture2D(places_1, vec2(t_5.x, t_6.x));
    vec4 places_texel_2 = texture2D(places_1, vec2(t_5.y, t_6.y));
    vec4 places_texel_3 = texture2D(places_1, vec2(t_5.z, t_6.z));
    vec4 places_texel_4 = texture2D(places_1, vec2(t_5.w, t_6.w));
    ivec4 t_7 = ivec4(gk_decode_int(places_texel_1), gk_decode_int(places_texel_2), gk_decode_int(places_texel_3), gk_decode_int(places_texel_4));
    int values_shape_1 = gk_ints[0].y;
    bvec4 t_8 = gk_and(lessThan(t_7, ivec4(values_shape_1)), greaterThanEqual(t_7, ivec4(-values_shape_1)));
    bvec4 failed_1 = not(gk_and(notEqual(t_7, ivec4(999)), t_8));
    ivec4 t_9 = gk_iselect(lessThan(t_7, ivec4(0)), t_7 + values_shape_1, t_7);
    ivec4 t_10 = gk_ifloordiv_pow2(t_9, ivec4(4));
    ivec4 t_11 = t_9 - t_10 * 4;
    float values_step_1 = gk_floats[1].y;
    vec4 t_12 = (vec4(t_10) + 0.5) * values_step_1;
    vec4 t_13 = floor(t_12);
    float values_u_scale_1 = gk_floats[1].z;
    vec4 t_14 = (t_12 - t_13) * values_u_scale_1;
    float values_v_scale_1 = gk_floats[1].w;
    vec4 t_15 = (t_13 + 0.5) * values_v_scale_1;
    vec4 values_texel_1 = texture2D(values_1, vec2(t_14.x, t_15.x));
    vec4 values_texel_2 = texture2D(values_1, vec2(t_14.y, t_15.y));
    vec4 values_texel_3 = texture2D(values_1, vec2(t_14.z, t_15.z));
    vec4 values_texel_4 = texture2D(values_1, vec2(t_14.w, t_15.w));
    vec4 t_16 = vec4(values_texel_1.x, values_texel_2.x, values_texel_3.x, values_texel_4.x);
    vec4 t_17 = vec4(values_texel_1.y, values_texel_2.y, values_texel_3.y, values_texel_4.y);
    vec4 t_18 = vec4(values_texel_1.z, values_texel_2.z, values_texel_3.z, values_texel_4.z);
    vec4 t_19 = vec4(values_texel_1.w, values_texel_2.w, values_texel_3.w, values_texel_4.w);
    vec4 t_20 = gk_select(lessThan(t_11, ivec4(2)), gk_select(lessThan(t_11, ivec4(1)), t_16, t_17), gk_select(lessThan(t_11, ivec4(3)), t_18, t_19));
    if (t_1 || any(gk_and(t_2, failed_1))) discard;
    gl_FragColor = t_20 * one_1;
}
