// Shader 1 of cuda_vector_add, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D memory_1;
uniform vec4 gk_floats[2];
uniform vec4 gk_special;  // 1, 0, inf, NaN

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float also_one_1 = abs(gk_special.x);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float memory_step_1 = gk_floats[0].z;
    float t_1 = (texel_1 + 0.5) * memory_step_1;
    float t_2 = floor(t_1);
    float memory_u_scale_1 = gk_floats[0].w;
    float memory_v_scale_1 = gk_floats[1].x;
    vec4 memory_texel_1 = texture2D(memory_1, vec2((t_1 - t_2) * memory_u_scale_1, (t_2 + 0.5) * memory_v_scale_1));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = (memory_texel_1 + memory_texel_1 * also_one_1) * one_1;
}
