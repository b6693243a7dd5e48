// Shader 1 of colours, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D image_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec2 gk_divmod(float a, float b) {
    float inverse = 0.999999 / b;
    float q = floor(a * inverse);
    q += floor((a - q * b) * inverse);
    float r = a - q * b;
    return gk_pick2(r >= b, vec2(q + 1.0, r - b), vec2(q, r));
}

int gk_ifloordiv_narrow(int a, int b) { return int(gk_divmod(float(a), float(b)).x); }

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

float gk_seal(float x) { return x * ceil(gk_special.x); }

bool gk_isnan(float x) { return x != gk_seal(x); }

int gk_imod_pow2(int a, int b) {
    return a - gk_ifloordiv_pow2(a, b) * b;
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    bool true_1 = gk_special.x > 0.5;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    int t_1 = int(texel_1);
    int shape_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_1, shape_1);
    int thread_x_1 = t_1 - thread_y_1 * shape_1;
    int t_2 = gk_ifloordiv_pow2(thread_x_1, 4);
    int t_3 = thread_x_1 - t_2 * 4;
    float image_step_1 = gk_floats[0].z;
    float image_stride_1 = gk_floats[0].w;
    float t_4 = float(thread_y_1) * image_stride_1 + (float(t_2) + 0.5) * image_step_1;
    float t_5 = floor(t_4);
    float image_u_scale_1 = gk_floats[1].x;
    float image_v_scale_1 = gk_floats[1].y;
    vec4 image_texel_1 = texture2D(image_1, vec2((t_4 - t_5) * image_u_scale_1, (t_5 + 0.5) * image_v_scale_1));
    float t_6 = (t_3 < 2) ? ((t_3 < 1) ? image_texel_1.x : image_texel_1.y) : ((t_3 < 3) ? image_texel_1.z : image_texel_1.w);
    float t_7 = 255.0 * t_6;
    bool failed_1 = gk_isnan(t_7);
    bool t_8 = ((t_7 >= ((-2147483648.0) * one_1)) == true_1) && ((t_7 < (2147483648.0 * one_1)) == true_1);
    bool failed_2 = failed_1 || (!t_8);
    int level_1 = gk_imod_pow2(int(t_7), 256);
    ivec4 t_9 = ivec4(level_1, gk_imod_pow2(255 - level_1, 256), 0, 255);
    if ((texel_1 >= texels_1) || failed_2) discard;
    gl_FragColor = (vec4(t_9) * 0.003921569) * one_1;
}
