// Shader 1 of cuda_vector_add, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D memory_1;
uniform sampler2D memory_2;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float t_1 = texel_1 + 0.5;
    float memory_step_1 = gk_floats[0].z;
    float t_2 = t_1 * memory_step_1;
    float t_3 = floor(t_2);
    float memory_u_scale_1 = gk_floats[0].w;
    float memory_v_scale_1 = gk_floats[1].x;
    vec4 memory_texel_1 = texture2D(memory_1, vec2((t_2 - t_3) * memory_u_scale_1, (t_3 + 0.5) * memory_v_scale_1));
    float memory_step_2 = gk_floats[1].y;
    float t_4 = t_1 * memory_step_2;
    float t_5 = floor(t_4);
    float memory_u_scale_2 = gk_floats[1].z;
    float memory_v_scale_2 = gk_floats[1].w;
    vec4 memory_texel_2 = texture2D(memory_2, vec2((t_4 - t_5) * memory_u_scale_2, (t_5 + 0.5) * memory_v_scale_2));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = (memory_texel_1 + memory_texel_2) * one_1;
}
