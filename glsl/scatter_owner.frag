#version 100
// Leaves on each element the number of the last thread that stores to it.
precision highp float;

varying vec4 number;

void main() {
    gl_FragColor = number;
}
