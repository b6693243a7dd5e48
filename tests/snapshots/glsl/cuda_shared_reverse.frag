// Shader 1 of cuda_shared_reverse, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D memory_1;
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

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    int t_1 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int thread_y_1 = gk_ifloordiv_narrow(t_1, row_texels_1);
    int t_2 = thread_y_1 * 4 + (t_1 - thread_y_1 * row_texels_1);
    float memory_step_1 = gk_floats[0].z;
    float t_3 = (float(t_2) + 0.5) * memory_step_1;
    float t_4 = floor(t_3);
    float memory_u_scale_1 = gk_floats[0].w;
    float memory_v_scale_1 = gk_floats[1].x;
    vec4 memory_texel_1 = texture2D(memory_1, vec2((t_3 - t_4) * memory_u_scale_1, (t_4 + 0.5) * memory_v_scale_1));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = (2.0 * memory_texel_1) * one_1;
}

// Shader 2 of cuda_shared_reverse, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D memory_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float zero_1 = gk_special.y;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    int t_1 = int(texel_1);
    int t_2 = gk_ifloordiv_pow2(t_1 * 4, 16);
    float memory_step_1 = gk_floats[0].z;
    float t_3 = (float(0 - (t_1 - t_2 * 4) + 3) + 0.5) * memory_step_1;
    float memory_stride_1 = gk_floats[0].w;
    float t_4 = float(t_2) * memory_stride_1 + t_3;
    float t_5 = floor(t_4);
    float memory_u_scale_1 = gk_floats[1].x;
    float memory_v_scale_1 = gk_floats[1].y;
    vec4 memory_texel_1 = texture2D(memory_1, vec2((t_4 - t_5) * memory_u_scale_1, (t_5 + 0.5) * memory_v_scale_1));
    vec4 t_6 = (t_2 <= 12) ? memory_texel_1.wzyx : vec4(zero_1);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = t_6 * one_1;
}

// Shader 3 of cuda_shared_reverse, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform vec4 gk_floats[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN

int gk_ifloordiv_pow2(int a, int b) {
    int q = a / b;
    return q - int(q * b > a);
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float t_1 = float(gk_ifloordiv_pow2(int(texel_1) * 4, 16) <= 12);
    if (texel_1 >= texels_1) discard;
    gl_FragColor = vec4(t_1 * 0.003921569) * one_1;
}
