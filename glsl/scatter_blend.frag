#version 100
// Hands a thread's value to the blender in one lane, with a value that changes nothing in the rest.
// The value is fetched here because interpolating an infinity may give NaN.
precision highp float;

uniform highp sampler2D values;
uniform vec4 gk_floats[4];  // gk_floats[1].w is the value that changes nothing

varying vec4 source;

void main() {
    vec4 texel = texture2D(values, source.xy);
    float value = source.z < 0.5 ? texel.x : source.z < 1.5 ? texel.y : source.z < 2.5 ? texel.z : texel.w;
    float nothing = gk_floats[1].w;
    float lane = floor(source.w + 0.5);
    gl_FragColor = vec4(
        lane == 0.0 ? value : nothing,
        lane == 1.0 ? value : nothing,
        lane == 2.0 ? value : nothing,
        lane == 3.0 ? value : nothing
    );
}
