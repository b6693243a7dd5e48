// `c ? a : b` with both sides evaluated first. Browsers make a real branch of `?:` unless both sides
// are names or literals, and SwiftShader's compile time doubles with each such branch in a loop.

float gk_pick(bool c, float a, float b) { return c ? a : b; }

vec2 gk_pick2(bool c, vec2 a, vec2 b) { return c ? a : b; }

vec4 gk_pick4(bool c, vec4 a, vec4 b) { return c ? a : b; }

Int gk_ipick(bool c, Int a, Int b) { return c ? a : b; }

bool gk_bpick(bool c, bool a, bool b) { return c ? a : b; }

Double gk_dpick(bool c, Double a, Double b) { return c ? a : b; }

Long gk_lpick(bool c, Long a, Long b) { return c ? a : b; }
