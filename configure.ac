AC_PREREQ([2.69])
AC_INIT([ptop], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: ./bootstrap installs it])])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_DEFUN([PTOP_MISSING], [AC_MSG_ERROR([$1 is missing. Install $2, or let ./bootstrap do it.])])

AC_SEARCH_LIBS([pthread_create], [pthread], [], [PTOP_MISSING([pthreads], [libc6-dev])])
AC_SEARCH_LIBS([sqrt], [m])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([CURSES], [ncursesw], [], [PTOP_MISSING([ncursesw], [libncurses-dev])])
PKG_CHECK_MODULES([ELF], [libdw libelf zlib], [], [PTOP_MISSING([libdw, libelf or zlib], [libdw-dev])])
AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding], [:],
	[PTOP_MISSING([libpfm4], [libpfm4-dev])])
AC_CHECK_DECL([PERF_RECORD_MISC_MMAP_BUILD_ID], [],
	[AC_MSG_ERROR([the kernel headers are older than Linux 5.12. The program itself runs on 5.4 and later.])],
	[[#include <linux/perf_event.h>]])

AC_ARG_WITH([libiberty], [AS_HELP_STRING([--without-libiberty], [do not demangle C++ and Rust names])])
demangling="no (needs libiberty-dev)"
AS_IF([test "x$with_libiberty" != xno],
	[AC_CHECK_HEADER([libiberty/demangle.h],
		[AC_CHECK_LIB([iberty], [rust_demangle_callback], [
			demangling=yes
			AC_SUBST([IBERTY_LIBS], [-liberty])
			AC_DEFINE([HAVE_LIBIBERTY], [1], [Define to demangle names.])])],
		[], [[#define HAVE_DECL_BASENAME 1]])])

AC_ARG_WITH([jansson], [AS_HELP_STRING([--without-jansson], [leave out --format json])])
json="no (needs libjansson-dev)"
AS_IF([test "x$with_jansson" != xno],
	[PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [
		json=yes
		AC_DEFINE([HAVE_JANSSON], [1], [Define to write JSON.])], [:])])
AM_CONDITIONAL([HAVE_JANSSON], [test "$json" = yes])

AC_ARG_WITH([protobuf-c], [AS_HELP_STRING([--without-protobuf-c], [neither save nor open profiles])])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
pprof="no (needs libprotobuf-c-dev, protobuf-c-compiler and libjansson-dev)"
AS_IF([test "x$with_protobuf_c" != xno && test "$json" = yes && test -n "$PROTOC_C"],
	[PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3], [
		pprof=yes
		AC_DEFINE([HAVE_PPROF], [1], [Define to save and open profiles.])], [:])])
AM_CONDITIONAL([HAVE_PPROF], [test "$pprof" = yes])

mini_debug_info="no (needs liblzma-dev)"
PKG_CHECK_MODULES([LZMA], [liblzma], [
	mini_debug_info=yes
	AC_DEFINE([HAVE_LZMA], [1], [Define to read MiniDebugInfo.])], [:])

zstd="no (needs libzstd-dev)"
PKG_CHECK_MODULES([ZSTD], [libzstd], [
	zstd=yes
	AC_DEFINE([HAVE_ZSTD], [1], [Define to read debug sections and recordings that zstd has packed.])], [:])

disassembly="no (for x86 and arm64 alone)"
AS_CASE([$host_cpu],
	[x86_64 | i?86], [
		disassembly="no (needs libzydis-dev 4)"
		AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [
			disassembly=yes
			AC_SUBST([DISASSEMBLER_LIBS], [-lZydis])
			AC_DEFINE([HAVE_ZYDIS], [1], [Define to disassemble x86.])])],
	[aarch64], [
		disassembly="no (needs libcapstone-dev)"
		AC_CHECK_LIB([capstone], [cs_disasm_iter], [
			disassembly=yes
			AC_SUBST([DISASSEMBLER_LIBS], [-lcapstone])
			AC_DEFINE([HAVE_CAPSTONE], [1], [Define to disassemble arm64.])])])

tests=yes
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [tests="no (needs libcmocka-dev)"])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest])
AS_IF([test -z "$PYTEST"], [tests="no (needs python3-pytest)"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([$PACKAGE_STRING will be built with:

  C++ and Rust demangling   $demangling
  JSON output               $json
  Saved profiles (pprof)    $pprof
  Annotation                $disassembly
  MiniDebugInfo             $mini_debug_info
  zstd                      $zstd
  make check                $tests
])
