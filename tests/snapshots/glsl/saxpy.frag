// Shader 1 of saxpy, on webgl1
#version 100
precision highp float;
precision highp int;
precision highp sampler2D;

uniform sampler2D x_1;
uniform sampler2D y_1;
uniform vec4 gk_floats[3];
uniform vec4 gk_special;  // 1, 0, inf, NaN

void main() {
    vec2 pixel_1 = gl_FragCoord.xy;
    pixel_1 = floor(pixel_1);
    float one_1 = gk_special.x;
    float width_1 = gk_floats[0].x;
    float texel_1 = pixel_1.y * width_1 + pixel_1.x;
    float texels_1 = gk_floats[0].y;
    float t_1 = texel_1 + 0.5;
    float x_step_1 = gk_floats[0].z;
    float t_2 = t_1 * x_step_1;
    float t_3 = floor(t_2);
    float x_u_scale_1 = gk_floats[0].w;
    float x_v_scale_1 = gk_floats[1].x;
    vec4 x_texel_1 = texture2D(x_1, vec2((t_2 - t_3) * x_u_scale_1, (t_3 + 0.5) * x_v_scale_1));
    float a_1 = gk_floats[1].y;
    float y_step_1 = gk_floats[1].z;
    float t_4 = t_1 * y_step_1;
    float t_5 = floor(t_4);
    float y_u_scale_1 = gk_floats[1].w;
    float y_v_scale_1 = gk_floats[2].x;
    vec4 y_texel_1 = texture2D(y_1, vec2((t_4 - t_5) * y_u_scale_1, (t_5 + 0.5) * y_v_scale_1));
    if (texel_1 >= texels_1) discard;
    gl_FragColor = (a_1 * x_texel_1 + y_texel_1) * one_1;
}
