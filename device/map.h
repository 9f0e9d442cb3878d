/* RK_IMPL_MAP(f, a, b, ...) gives f(a) f(b) ..., for up to 64 arguments. */
#ifndef RK_DEVICE_MAP_H
#define RK_DEVICE_MAP_H

#define RK_IMPL_MAP(f, ...) RK_IMPL_PASTE(RK_IMPL_MAP, RK_IMPL_COUNT(__VA_ARGS__))(f, __VA_ARGS__)
#define RK_IMPL_PASTE(a, b) RK_IMPL_PASTE_NOW(a, b)
#define RK_IMPL_PASTE_NOW(a, b) a##b
#define RK_IMPL_COUNT(...)                                                                        \
    RK_IMPL_65TH(__VA_ARGS__, 64, 63, 62, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51, 50, 49, 48, \
                 47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28,  \
                 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, \
                 6, 5, 4, 3, 2, 1, 0)
#define RK_IMPL_65TH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, \
                     _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32,  \
                     _33, _34, _35, _36, _37, _38, _39, _40, _41, _42, _43, _44, _45, _46, _47,  \
                     _48, _49, _50, _51, _52, _53, _54, _55, _56, _57, _58, _59, _60, _61, _62,  \
                     _63, _64, n, ...)                                                           \
    n

#define RK_IMPL_MAP1(f, a) f(a)
#define RK_IMPL_MAP2(f, a, ...) f(a) RK_IMPL_MAP1(f, __VA_ARGS__)
#define RK_IMPL_MAP3(f, a, ...) f(a) RK_IMPL_MAP2(f, __VA_ARGS__)
#define RK_IMPL_MAP4(f, a, ...) f(a) RK_IMPL_MAP3(f, __VA_ARGS__)
#define RK_IMPL_MAP5(f, a, ...) f(a) RK_IMPL_MAP4(f, __VA_ARGS__)
#define RK_IMPL_MAP6(f, a, ...) f(a) RK_IMPL_MAP5(f, __VA_ARGS__)
#define RK_IMPL_MAP7(f, a, ...) f(a) RK_IMPL_MAP6(f, __VA_ARGS__)
#define RK_IMPL_MAP8(f, a, ...) f(a) RK_IMPL_MAP7(f, __VA_ARGS__)
#define RK_IMPL_MAP9(f, a, ...) f(a) RK_IMPL_MAP8(f, __VA_ARGS__)
#define RK_IMPL_MAP10(f, a, ...) f(a) RK_IMPL_MAP9(f, __VA_ARGS__)
#define RK_IMPL_MAP11(f, a, ...) f(a) RK_IMPL_MAP10(f, __VA_ARGS__)
#define RK_IMPL_MAP12(f, a, ...) f(a) RK_IMPL_MAP11(f, __VA_ARGS__)
#define RK_IMPL_MAP13(f, a, ...) f(a) RK_IMPL_MAP12(f, __VA_ARGS__)
#define RK_IMPL_MAP14(f, a, ...) f(a) RK_IMPL_MAP13(f, __VA_ARGS__)
#define RK_IMPL_MAP15(f, a, ...) f(a) RK_IMPL_MAP14(f, __VA_ARGS__)
#define RK_IMPL_MAP16(f, a, ...) f(a) RK_IMPL_MAP15(f, __VA_ARGS__)
#define RK_IMPL_MAP17(f, a, ...) f(a) RK_IMPL_MAP16(f, __VA_ARGS__)
#define RK_IMPL_MAP18(f, a, ...) f(a) RK_IMPL_MAP17(f, __VA_ARGS__)
#define RK_IMPL_MAP19(f, a, ...) f(a) RK_IMPL_MAP18(f, __VA_ARGS__)
#define RK_IMPL_MAP20(f, a, ...) f(a) RK_IMPL_MAP19(f, __VA_ARGS__)
#define RK_IMPL_MAP21(f, a, ...) f(a) RK_IMPL_MAP20(f, __VA_ARGS__)
#define RK_IMPL_MAP22(f, a, ...) f(a) RK_IMPL_MAP21(f, __VA_ARGS__)
#define RK_IMPL_MAP23(f, a, ...) f(a) RK_IMPL_MAP22(f, __VA_ARGS__)
#define RK_IMPL_MAP24(f, a, ...) f(a) RK_IMPL_MAP23(f, __VA_ARGS__)
#define RK_IMPL_MAP25(f, a, ...) f(a) RK_IMPL_MAP24(f, __VA_ARGS__)
#define RK_IMPL_MAP26(f, a, ...) f(a) RK_IMPL_MAP25(f, __VA_ARGS__)
#define RK_IMPL_MAP27(f, a, ...) f(a) RK_IMPL_MAP26(f, __VA_ARGS__)
#define RK_IMPL_MAP28(f, a, ...) f(a) RK_IMPL_MAP27(f, __VA_ARGS__)
#define RK_IMPL_MAP29(f, a, ...) f(a) RK_IMPL_MAP28(f, __VA_ARGS__)
#define RK_IMPL_MAP30(f, a, ...) f(a) RK_IMPL_MAP29(f, __VA_ARGS__)
#define RK_IMPL_MAP31(f, a, ...) f(a) RK_IMPL_MAP30(f, __VA_ARGS__)
#define RK_IMPL_MAP32(f, a, ...) f(a) RK_IMPL_MAP31(f, __VA_ARGS__)
#define RK_IMPL_MAP33(f, a, ...) f(a) RK_IMPL_MAP32(f, __VA_ARGS__)
#define RK_IMPL_MAP34(f, a, ...) f(a) RK_IMPL_MAP33(f, __VA_ARGS__)
#define RK_IMPL_MAP35(f, a, ...) f(a) RK_IMPL_MAP34(f, __VA_ARGS__)
#define RK_IMPL_MAP36(f, a, ...) f(a) RK_IMPL_MAP35(f, __VA_ARGS__)
#define RK_IMPL_MAP37(f, a, ...) f(a) RK_IMPL_MAP36(f, __VA_ARGS__)
#define RK_IMPL_MAP38(f, a, ...) f(a) RK_IMPL_MAP37(f, __VA_ARGS__)
#define RK_IMPL_MAP39(f, a, ...) f(a) RK_IMPL_MAP38(f, __VA_ARGS__)
#define RK_IMPL_MAP40(f, a, ...) f(a) RK_IMPL_MAP39(f, __VA_ARGS__)
#define RK_IMPL_MAP41(f, a, ...) f(a) RK_IMPL_MAP40(f, __VA_ARGS__)
#define RK_IMPL_MAP42(f, a, ...) f(a) RK_IMPL_MAP41(f, __VA_ARGS__)
#define RK_IMPL_MAP43(f, a, ...) f(a) RK_IMPL_MAP42(f, __VA_ARGS__)
#define RK_IMPL_MAP44(f, a, ...) f(a) RK_IMPL_MAP43(f, __VA_ARGS__)
#define RK_IMPL_MAP45(f, a, ...) f(a) RK_IMPL_MAP44(f, __VA_ARGS__)
#define RK_IMPL_MAP46(f, a, ...) f(a) RK_IMPL_MAP45(f, __VA_ARGS__)
#define RK_IMPL_MAP47(f, a, ...) f(a) RK_IMPL_MAP46(f, __VA_ARGS__)
#define RK_IMPL_MAP48(f, a, ...) f(a) RK_IMPL_MAP47(f, __VA_ARGS__)
#define RK_IMPL_MAP49(f, a, ...) f(a) RK_IMPL_MAP48(f, __VA_ARGS__)
#define RK_IMPL_MAP50(f, a, ...) f(a) RK_IMPL_MAP49(f, __VA_ARGS__)
#define RK_IMPL_MAP51(f, a, ...) f(a) RK_IMPL_MAP50(f, __VA_ARGS__)
#define RK_IMPL_MAP52(f, a, ...) f(a) RK_IMPL_MAP51(f, __VA_ARGS__)
#define RK_IMPL_MAP53(f, a, ...) f(a) RK_IMPL_MAP52(f, __VA_ARGS__)
#define RK_IMPL_MAP54(f, a, ...) f(a) RK_IMPL_MAP53(f, __VA_ARGS__)
#define RK_IMPL_MAP55(f, a, ...) f(a) RK_IMPL_MAP54(f, __VA_ARGS__)
#define RK_IMPL_MAP56(f, a, ...) f(a) RK_IMPL_MAP55(f, __VA_ARGS__)
#define RK_IMPL_MAP57(f, a, ...) f(a) RK_IMPL_MAP56(f, __VA_ARGS__)
#define RK_IMPL_MAP58(f, a, ...) f(a) RK_IMPL_MAP57(f, __VA_ARGS__)
#define RK_IMPL_MAP59(f, a, ...) f(a) RK_IMPL_MAP58(f, __VA_ARGS__)
#define RK_IMPL_MAP60(f, a, ...) f(a) RK_IMPL_MAP59(f, __VA_ARGS__)
#define RK_IMPL_MAP61(f, a, ...) f(a) RK_IMPL_MAP60(f, __VA_ARGS__)
#define RK_IMPL_MAP62(f, a, ...) f(a) RK_IMPL_MAP61(f, __VA_ARGS__)
#define RK_IMPL_MAP63(f, a, ...) f(a) RK_IMPL_MAP62(f, __VA_ARGS__)
#define RK_IMPL_MAP64(f, a, ...) f(a) RK_IMPL_MAP63(f, __VA_ARGS__)

#endif
