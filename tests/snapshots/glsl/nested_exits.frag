// Shader 1 of nested_exits, on webgl2
#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D volume_1;
uniform vec4 gk_floats[2];
uniform ivec4 gk_ints[1];
uniform vec4 gk_special;  // 1, 0, inf, NaN
layout(location = 0) out vec4 gk_out0;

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
    return (a & -b) / b;
}

float gk_pick(bool c, float a, float b) { return c ? a : b; }

vec4 gk_encode_int(int n) {
    return vec4(ivec4(n, n >> 8, n >> 16, n >> 24) & 255) / 255.0;
}

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    bool true_1 = gk_special.x > 0.5;
    float zero_1 = gk_special.y;
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    bool t_1 = texel_1 >= texels_1;
    int t_2 = int(texel_1);
    int row_texels_1 = gk_ints[0].x;
    int t_3 = gk_ifloordiv_narrow(t_2, row_texels_1);
    int thread_x_1 = t_2 - t_3 * row_texels_1;
    int shape_1 = gk_ints[0].y;
    int thread_z_1 = gk_ifloordiv_narrow(t_3, shape_1);
    int thread_y_1 = t_3 - thread_z_1 * shape_1;
    bool t_4 = !t_1;
    int volume_shape_1 = gk_ints[0].z;
    int t_5 = gk_ifloordiv_pow2(thread_x_1, 4);
    int t_6 = thread_x_1 - t_5 * 4;
    float volume_step_1 = gk_floats[0].z;
    float t_7 = (float(t_5) + 0.5) * volume_step_1;
    float volume_stride_1 = gk_floats[0].w;
    float volume_stride_2 = gk_floats[1].x;
    float volume_u_scale_1 = gk_floats[1].y;
    float volume_v_scale_1 = gk_floats[1].z;
    bool t_8 = t_6 < 1;
    bool t_9 = t_6 < 3;
    bool t_10 = t_6 < 2;
    bool failed_1 = false;
    int total_1 = 0;
    int i_1 = 0;
    for (int trip_1 = 0; trip_1 < 2147483600; trip_1++) {
        bool t_11 = i_1 >= volume_shape_1;
        if (t_11 || t_1) break;
        int t_12 = i_1 + 1;
        float t_13 = t_7 + float(i_1) * volume_stride_2;
        bool t_14 = !(t_4 && ((!t_11) && (!failed_1)));
        int total_2 = total_1;
        int j_1 = 0;
        for (int trip_2 = 0; trip_2 < 2147483600; trip_2++) {
            float t_15 = t_13 + float(j_1) * volume_stride_1;
            float t_16 = floor(t_15);
            vec4 volume_texel_1 = texture(volume_1, vec2((t_15 - t_16) * volume_u_scale_1, (t_16 + 0.5) * volume_v_scale_1));
            float t_17 = gk_pick(t_10, t_8 ? volume_texel_1.x : volume_texel_1.y, t_9 ? volume_texel_1.z : volume_texel_1.w);
            int t_18 = int(floor(t_17 * 255.0 + 0.5));
            bool t_19 = (((j_1 >= thread_y_1) || (t_18 == 0)) || t_14) == true_1;
            if (t_19) break;
            int t_20 = j_1 + 1;
            int total_3 = total_2 + t_18;
            int total_4 = (j_1 == thread_z_1) ? total_2 : total_3;
            total_2 = total_4;
            j_1 = t_20;
        }
        total_1 = total_2;
        i_1 = t_12;
    }
    float t_21 = 1.5 * one_1;
    float sentinel_1 = zero_1;
    for (int trip_3 = 0; trip_3 < 2147483600; trip_3++) {
        if (sentinel_1 > t_21) break;
        float t_22 = sentinel_1 + 1.0;
        sentinel_1 = t_22;
    }
    if (t_1 || (sentinel_1 < (1.75 * one_1))) discard;
    gk_out0 = gk_encode_int(total_1) * one_1;
}
