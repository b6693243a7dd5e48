// As much of GLSL as glsl/ uses, in C++. fast_math.py rewrites swizzles, literals and `out`.

#include <stdio.h>

namespace glsl {

typedef unsigned uint;
#define EACH(n) for (int i = 0; i < n; i++)

template <class T, int N> struct vec {
    T x, y, z, w;

    vec() = default;
    template <class... A> explicit vec(A... parts) : x(), y(), z(), w() {
        int filled = 0;
        (put(filled, parts), ...);
        if (filled == 1) y = z = w = x;
    }
    template <class U> void put(int &filled, U part) { (*this)[filled++] = T(part); }
    template <class U, int M> void put(int &filled, vec<U, M> part) { EACH(M) put(filled, part[i]); }

    T &operator[](int i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
    template <int... I> vec<T, sizeof...(I)> swizzle() { return vec<T, sizeof...(I)>((*this)[I]...); }
};

#define TYPES(n) \
    typedef vec<float, n> vec##n; typedef vec<int, n> ivec##n; \
    typedef vec<uint, n> uvec##n; typedef vec<bool, n> bvec##n;
TYPES(2) TYPES(3) TYPES(4)

#define V vec<T, N>
#define GENERIC template <class T, int N>
#define LANES(type, value) { type result(0); EACH(N) result[i] = value; return result; }

#define OPERATOR(op) \
    GENERIC V operator op(V a, V b) LANES(V, a[i] op b[i]) \
    GENERIC V operator op(V a, T b) { return a op V(b); } \
    GENERIC V operator op(T a, V b) { return V(a) op b; } \
    template <class T, int N, class U> void operator op##=(V &a, U b) { a = a op b; }
OPERATOR(+) OPERATOR(-) OPERATOR(*) OPERATOR(/) OPERATOR(&) OPERATOR(|) OPERATOR(^) OPERATOR(>>)
GENERIC V operator-(V a) LANES(V, -a[i])
GENERIC bool operator==(V a, V b) { EACH(N) if (a[i] != b[i]) return false; return true; }
GENERIC bool operator!=(V a, V b) { return !(a == b); }

#define UNARY(name, value) \
    static float name(float x) { return value; } \
    GENERIC V name(V x) LANES(V, name(x[i]))
static int abs(int n) { return n < 0 ? -n : n; }
UNARY(abs, __builtin_fabsf(x))
UNARY(sign, float(x > 0.0f) - float(x < 0.0f))
UNARY(floor, __builtin_floorf(x))
UNARY(ceil, __builtin_ceilf(x))
UNARY(trunc, __builtin_truncf(x))
UNARY(roundEven, __builtin_rintf(x))
UNARY(fract, x - floor(x))
UNARY(sqrt, __builtin_sqrtf(x))
UNARY(inversesqrt, 1.0f / sqrt(x))
UNARY(exp2, __builtin_exp2f(x))
UNARY(log2, __builtin_log2f(x))

static float min(float a, float b) { return __builtin_fminf(a, b); }
static float max(float a, float b) { return __builtin_fmaxf(a, b); }
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
GENERIC V min(V a, V b) LANES(V, min(a[i], b[i]))
GENERIC V max(V a, V b) LANES(V, max(a[i], b[i]))
static float clamp(float x, float low, float high) { return min(max(x, low), high); }
GENERIC V min(V a, T b) { return min(a, V(b)); }
GENERIC V clamp(V x, T low, T high) LANES(V, clamp(x[i], low, high))
static float step(float edge, float x) { return x < edge ? 0.0f : 1.0f; }
GENERIC V step(T edge, V x) LANES(V, step(edge, x[i]))
GENERIC V mix(V a, V b, vec<bool, N> c) LANES(V, c[i] ? b[i] : a[i])
static float dot(vec4 a, vec4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
static bvec4 greaterThan(vec4 a, vec4 b) { return bvec4(a.x > b.x, a.y > b.y, a.z > b.z, a.w > b.w); }
static bool any(bvec4 c) { return c.x || c.y || c.z || c.w; }

static int floatBitsToInt(float x) { return __builtin_bit_cast(int, x); }
static uint floatBitsToUint(float x) { return __builtin_bit_cast(uint, x); }
static float intBitsToFloat(int n) { return __builtin_bit_cast(float, n); }
static float uintBitsToFloat(uint n) { return __builtin_bit_cast(float, n); }

// Standard input has the uniforms and then each fragment's texels. Standard output gets its colour.
static vec4 gk_special;
static ivec4 gk_control;

template <class T> bool receive(T &value) { return fread(&value, sizeof value, 1, stdin); }

template <int INPUTS> int draw(vec4 shade(vec4 *)) {
    vec4 texels[INPUTS];
    if (!receive(gk_special) || !receive(gk_control)) return 1;
    while (receive(texels)) {
        vec4 colour = shade(texels);
        fwrite(&colour, sizeof colour, 1, stdout);
    }
    return 0;
}

}  // namespace glsl
