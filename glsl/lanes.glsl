// What GLSL ES 1.00 lacks for four-lane masks. Blending by arithmetic would let a NaN or an
// infinity in the unused side through, so these choose; drivers compile that without branches.

#if ES300
inline vec4 gk_select(bvec4 c, vec4 a, vec4 b) { return mix(b, a, c); }
#else
vec4 gk_select(bvec4 c, vec4 a, vec4 b) {
    return vec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}
#endif

#if INT32
ivec4 gk_iselect(bvec4 c, ivec4 a, ivec4 b) {
    return ivec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}
#else
inline vec4 gk_iselect(bvec4 c, vec4 a, vec4 b) { return gk_select(c, a, b); }
#endif

bvec4 gk_bselect(bvec4 c, bvec4 a, bvec4 b) {
    return bvec4(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);
}

bvec4 gk_and(bvec4 a, bvec4 b) { return bvec4(a.x && b.x, a.y && b.y, a.z && b.z, a.w && b.w); }

bvec4 gk_or(bvec4 a, bvec4 b) { return bvec4(a.x || b.x, a.y || b.y, a.z || b.z, a.w || b.w); }

// An emulated float64 or int64 in every lane.
mat4 gk_spread(vec4 x) { return mat4(x, x, x, x); }
