// Asks a desktop driver whether its doubles, or with INT64 its int64s, work. glkernel/_runtime/probes.py
// supplies the version line, two operands, and the true results.

uniform ivec4 gk_ints[3];
out vec4 colour;

#ifdef INT64
#define NUMBER int64_t
#define FROM_WORDS(words) packInt2x32(words)
#define TO_WORDS(number) unpackInt2x32(number)
#define THIRD (int64_t(uint64_t(a) / uint64_t(b)) ^ a >> 37 ^ int64_t(18446744073709551615UL))
#else
#define NUMBER double
#define FROM_WORDS(words) packDouble2x32(uvec2(words))
#define TO_WORDS(number) ivec2(unpackDouble2x32(number))
#define THIRD floor(a)
#endif

#if defined(INT64) && !defined(GL_ARB_gpu_shader_int64)
void main() { colour = vec4(0.0); }
#else
void main() {
    NUMBER a = FROM_WORDS(gk_ints[0].xy), b = FROM_WORDS(gk_ints[0].zw);
    bool right = ivec4(TO_WORDS(a + b), TO_WORDS(a * b)) == gk_ints[1] && TO_WORDS(THIRD) == gk_ints[2].xy;
    colour = vec4(right && b < a);
#ifndef INT64
    precise double sum = a + b, lost = (sum - a) - b, root = sqrt(floor(b) + 2.0LF);
    bool literal = TO_WORDS(a * 18446744073709551616.0LF).x == gk_ints[0].x;
    colour.y = float(literal && lost != 0.0LF && TO_WORDS(root) == gk_ints[2].zw);
#endif
}
#endif
