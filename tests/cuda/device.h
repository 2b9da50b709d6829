// Stands in for CUDA and for CuPy's headers, so that g++ can build the generated kernels.
// It includes nothing, because each kernel is compiled on its own.
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads, blocks)
#define __forceinline__ inline __attribute__((always_inline))
#define CUDART_INF __builtin_inf()
#define CUDART_INF_F __builtin_inff()
#define NAN __builtin_nanf("")
typedef long ptrdiff_t;

struct Dim3 { unsigned x; };
extern Dim3 threadIdx, blockIdx, blockDim, gridDim;
extern long long accesses;  // of the lane that is running
int meet(int site, int flag);
[[noreturn]] void out_of_bounds(long long index, long long size);
#define __ffsll __builtin_ffsll
#define __syncthreads() meet(__COUNTER__, 0)
#define __syncthreads_or(flag) meet(__COUNTER__, flag)

#define INLINE static __forceinline__
#define MATH(name) \
  INLINE float name(float x) { return __builtin_##name##f(x); } \
  INLINE double name(double x) { return __builtin_##name(x); }
MATH(floor) MATH(sqrt) MATH(exp) MATH(log)
template <class T> INLINE bool isnan(T x) { return x != x; }
template <class A, class B> INLINE auto min(A a, B b) { return b < a ? +b : +a; }
template <class A, class B> INLINE auto max(A a, B b) { return a < b ? +b : +a; }
template <class A, class B> INLINE auto _floor_divide(A x, B y) {
  auto q = y == 0 ? 0 : x / y;
  if constexpr (decltype(q)(0.5) != 0) return floor(q);
  else return q - (y != 0 && (x < 0) != (y < 0) && q * y != x);
}

// Lanes give way only at barriers, so these need not be atomic.
template <class T> INLINE T atomicAdd(T* at, T value) { T old = *at; *at += value; return old; }
template <class T> INLINE T atomicMin(T* at, T value) { T old = *at; *at = min(old, value); return old; }
template <class T> INLINE T atomicMax(T* at, T value) { T old = *at; *at = max(old, value); return old; }

namespace STD {
template <class... T> struct tuple {};
template <class T, class... Rest> struct tuple<T, Rest...> {
  T head;
  tuple<Rest...> rest;
  template <class U, class... More> __forceinline__ operator tuple<U, More...>() const {
    return {U(head), tuple<More...>(rest)};
  }
};
template <class A, class B> using pair = tuple<A, B>;
INLINE tuple<> make_tuple() { return {}; }
template <class T, class... Rest> INLINE tuple<T, Rest...> make_tuple(T head, Rest... rest) {
  return {head, make_tuple(rest...)};
}
template <class A, class B> INLINE pair<A, B> make_pair(A a, B b) { return make_tuple(a, b); }
template <int i, class T> INLINE auto get(const T& values) {
  if constexpr (i == 0) return values.head; else return get<i - 1>(values.rest);
}
template <int i> INLINE ptrdiff_t get(const ptrdiff_t* shape) { return shape[i]; }
}

template <int> struct Dim {};

template <class T, int size> struct Shared {
  T data[size];
  __forceinline__ T& operator[](int i) {
    if (i < 0 || i >= size) out_of_bounds(i, size);
    return ++accesses, data[i];
  }
};

// Unlike CuPy's, it checks every index along every axis, and counts each use of an element.
template <class T, int ndim, bool, bool small> struct CArray {
  T* data;
  const ptrdiff_t* shape;
  const ptrdiff_t* steps;

  __forceinline__ const ptrdiff_t* get_shape() const { return shape; }
  __forceinline__ T* at(long long i) const {
    if ((unsigned long long)i >= (unsigned long long)shape[0]) out_of_bounds(i, shape[0]);
    return data + (ndim == 1 ? i : i * steps[0]);
  }
  __forceinline__ T& operator[](long long i) const { return ++accesses, *at(i); }
  __forceinline__ CArray<T, ndim - 1, true, small> _slicing(long long i) const {
    return {at(i), shape + 1, steps + 1};
  }
  template <class I, int n> __forceinline__ auto _slicing(const I& index, Dim<n>) const {
    if constexpr (n == 1) return _slicing(index.head);
    else return _slicing(index.head)._slicing(index.rest, Dim<n - 1>());
  }
  template <class I> __forceinline__ T& _indexing(const I& index) const {
    if constexpr (ndim == 1) return (*this)[index.head];
    else return _slicing(index.head)._indexing(index.rest);
  }
};

// Calls a kernel with what a list of addresses points at, as cuLaunchKernel does.
template <class... P, int... i> INLINE void unpack(void (*kernel)(P...), void** at, Dim<i>...) {
  kernel(*static_cast<P*>(at[i])...);
}
template <class... P, class... D> INLINE void call(void (*kernel)(P...), void** at, D... done) {
  if constexpr (sizeof...(D) == sizeof...(P)) unpack(kernel, at, done...);
  else call(kernel, at, done..., Dim<sizeof...(D)>());
}
