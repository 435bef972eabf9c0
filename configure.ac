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
AC_PROG_SED
AC_SYS_LARGEFILE
m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing: ./bootstrap installs it])])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_DEFUN([PTOP_MISSING], [AC_MSG_ERROR([$1 is missing. Install $2, or let ./bootstrap do it.])])

AC_CHECK_DECL([__GLIBC__], [],
	[AC_MSG_ERROR([ptop needs glibc, for argp and obstacks. The programs that it profiles may use any C library.])],
	[[#include <features.h>]])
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

# PTOP_OPTIONAL(NAME, HELP, VARIABLE, NEEDS, SEARCH): SEARCH sets VARIABLE to yes if it finds the library.
# Otherwise VARIABLE says why not. With --with-NAME, that is an error.
AC_DEFUN([PTOP_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [$2])])
	$3="no (needs $4)"
	AS_IF([test "x$AS_TR_SH([with_$1])" = xno], [$3="no (--without-$1)"], [$5])
	AS_IF([test "x$AS_TR_SH([with_$1])" = xyes && test "$$3" != yes], [AC_MSG_ERROR([--with-$1 needs $4.])])])

PTOP_OPTIONAL([libiberty], [do not demangle C++ and Rust names], [demangling], [libiberty-dev],
	[AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [has_demangle_h=yes; break], [], [[#define HAVE_DECL_BASENAME 1]])
	AS_IF([test "x$has_demangle_h" = xyes],
		[AC_CHECK_LIB([iberty], [rust_demangle_callback], [
			demangling=yes
			AC_SUBST([IBERTY_LIBS], [-liberty])
			AC_DEFINE([HAVE_LIBIBERTY], [1], [Define to demangle names.])])])])

PTOP_OPTIONAL([jansson], [leave out --format json, and saved profiles], [json], [libjansson-dev],
	[PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [
		json=yes
		AC_DEFINE([HAVE_JANSSON], [1], [Define to write JSON.])], [:])])
AM_CONDITIONAL([HAVE_JANSSON], [test "$json" = yes])

AC_CHECK_PROGS([PROTOC_C], [protoc-c])
PTOP_OPTIONAL([protobuf-c], [neither save nor open profiles], [pprof],
	[libprotobuf-c-dev, protobuf-c-compiler and libjansson-dev],
	[AS_IF([test "$json" = yes && test -n "$PROTOC_C"],
		[PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3], [
			pprof=yes
			AC_DEFINE([HAVE_PPROF], [1], [Define to save and open profiles.])], [:])])])
AM_CONDITIONAL([HAVE_PPROF], [test "$pprof" = yes])

PTOP_OPTIONAL([lzma], [do not read MiniDebugInfo], [mini_debug_info], [liblzma-dev],
	[PKG_CHECK_MODULES([LZMA], [liblzma], [
		mini_debug_info=yes
		AC_DEFINE([HAVE_LZMA], [1], [Define to read MiniDebugInfo.])], [:])])

PTOP_OPTIONAL([zstd], [do not read debug sections and recordings that zstd has packed], [zstd], [libzstd-dev],
	[PKG_CHECK_MODULES([ZSTD], [libzstd], [
		zstd=yes
		AC_DEFINE([HAVE_ZSTD], [1], [Define to read debug sections and recordings that zstd has packed.])], [:])])

PTOP_OPTIONAL([libipt], [do not decode Intel PT], [intel_pt], [libipt-dev 2.0],
	[AC_CHECK_LIB([ipt], [pt_insn_event], [
		intel_pt=yes
		AC_SUBST([IPT_LIBS], [-lipt])
		AC_DEFINE([HAVE_LIBIPT], [1], [Define to decode Intel PT.])])])

PTOP_OPTIONAL([opencsd], [do not decode Arm CoreSight], [coresight], [libopencsd-dev 1.1],
	[AC_CHECK_TYPE([ocsd_ete_cfg], [
		coresight=yes
		AC_DEFINE([HAVE_OPENCSD], [1], [Define to decode Arm CoreSight.])], [], [[#include <opencsd/c_api/opencsd_c_api.h>]])])

PTOP_OPTIONAL([libseccomp], [parse files without a seccomp filter], [seccomp], [libseccomp-dev],
	[PKG_CHECK_MODULES([SECCOMP], [libseccomp >= 2.5], [
		seccomp=yes
		AC_DEFINE([HAVE_LIBSECCOMP], [1], [Define to give the parsers a seccomp filter.])], [:])])

PTOP_OPTIONAL([libarchive], [do not open compressed files and archives], [archives], [libarchive-dev],
	[AC_CHECK_DECL([archive_read_support_filter_zstd], [
		archives=yes
		AC_DEFINE([HAVE_LIBARCHIVE], [1], [Define to open compressed files and archives.])], [], [[#include <archive.h>]])])

PTOP_OPTIONAL([libcurl], [leave out --push], [push], [libcurl4-openssl-dev 7.66],
	[AC_CHECK_DECL([CURLINFO_RETRY_AFTER], [
		push=yes
		AC_DEFINE([HAVE_LIBCURL], [1], [Define to push profiles to Pyroscope.])], [], [[#include <curl/curl.h>]])])

# For the target "bpf", clang does not look where this machine keeps the kernel's headers.
AC_ARG_VAR([BPF_CC], [the clang that compiles the BPF programs])
AC_CHECK_PROGS([BPF_CC], [clang])
PTOP_OPTIONAL([libbpf], [do without BPF: less exact with -g, waits and -u], [bpf], [libbpf-dev 1.0 and clang],
	[PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.0], [
		dnl The compiler's own headers must come before the C library's, which know nothing of this target.
		BPF_FLAGS="-target bpf -std=gnu11 -ffreestanding -O2 -g $(echo " $LIBBPF_CFLAGS" | $SED 's/ -I/ -idirafter /g')"
		for folder in $(${BPF_CC:-false} -E -v - </dev/null 2>&1 | $SED -n 's|^ \(/@<:@^ @:>@*\)$|\1|p'); do
			BPF_FLAGS="$BPF_FLAGS -idirafter $folder"
		done
		AC_MSG_CHECKING([whether ${BPF_CC:-clang} compiles BPF])
		printf '#include <%s>\n' linux/bpf.h bpf/bpf_helpers.h >conftest.c
		AS_IF([${BPF_CC:-false} $BPF_FLAGS -c conftest.c -o conftest.o 2>&AS_MESSAGE_LOG_FD], [
			bpf=yes
			AC_DEFINE([HAVE_LIBBPF], [1], [Define to filter samples and time wake-ups with BPF.])],
			[LIBBPF_LIBS=])
		AC_MSG_RESULT([$bpf])
		rm -f conftest.c conftest.o], [:])])
AC_SUBST([BPF_FLAGS])
AM_CONDITIONAL([HAVE_LIBBPF], [test "$bpf" = yes])

disassembly="no (for x86 and arm64 alone)"
AS_CASE([$host_cpu],
	[x86_64 | i?86], [PTOP_OPTIONAL([zydis], [on x86, do not show instructions], [disassembly], [libzydis-dev 4],
		[AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [
			disassembly=yes
			AC_SUBST([DISASSEMBLER_LIBS], [-lZydis])
			AC_DEFINE([HAVE_ZYDIS], [1], [Define to disassemble x86.])])])],
	[aarch64], [PTOP_OPTIONAL([capstone], [on arm64, do not show instructions], [disassembly], [libcapstone-dev],
		[AC_CHECK_LIB([capstone], [cs_disasm_iter], [
			disassembly=yes
			AC_SUBST([DISASSEMBLER_LIBS], [-lcapstone])
			AC_DEFINE([HAVE_CAPSTONE], [1], [Define to disassemble arm64.])])])])

# PTOP_HARDEN(VARIABLE, FLAGS): adds FLAGS to VARIABLE if a program builds with them and nothing warns.
AC_DEFUN([PTOP_HARDEN], [
	AC_MSG_CHECKING([whether to harden with $2])
	users_cflags=$CFLAGS
	CFLAGS="$HARDENING_CFLAGS $2 $CFLAGS -Werror"
	AC_LINK_IFELSE([AC_LANG_SOURCE([[
		#include <stdio.h>
		int main(void) { char line[64]; return !fgets(line, sizeof(line), stdin); }]])],
		[$1="${$1:+$$1 }$2"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	CFLAGS=$users_cflags])

AC_ARG_ENABLE([hardening], [AS_HELP_STRING([--disable-hardening], [add no hardening flags to the compiler's own])])
hardening="no (--disable-hardening)"
AS_IF([test "x$enable_hardening" != xno], [
	PTOP_HARDEN([HARDENING_CFLAGS], [-fstack-protector-strong])
	PTOP_HARDEN([HARDENING_CFLAGS], [-fstack-clash-protection])
	AS_CASE([$host_cpu],
		[x86_64 | i?86], [PTOP_HARDEN([HARDENING_CFLAGS], [-fcf-protection=full])],
		[aarch64], [PTOP_HARDEN([HARDENING_CFLAGS], [-mbranch-protection=standard])])
	PTOP_HARDEN([HARDENING_CFLAGS], [-fPIE])
	PTOP_HARDEN([HARDENING_LDFLAGS], [-pie])
	PTOP_HARDEN([HARDENING_LDFLAGS], [-Wl,-z,relro,-z,now])
	PTOP_HARDEN([HARDENING_LDFLAGS], [-Wl,-z,noexecstack])

	# A level that the compiler or the flags have set stands. The sanitizers do not see into fortified calls.
	AS_CASE(["$CC $CPPFLAGS $CFLAGS"], [*_FORTIFY_SOURCE* | *-fsanitize=*], [], [
		AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
			#if defined _FORTIFY_SOURCE || !defined __OPTIMIZE__
			#error
			#endif
			int unused;]])], [
			PTOP_HARDEN([HARDENING_CPPFLAGS], [-D_FORTIFY_SOURCE=3])
			AS_IF([test -z "$HARDENING_CPPFLAGS"], [PTOP_HARDEN([HARDENING_CPPFLAGS], [-D_FORTIFY_SOURCE=2])])])])
	hardening="$HARDENING_CFLAGS $HARDENING_LDFLAGS $HARDENING_CPPFLAGS"])
AC_SUBST([HARDENING_CPPFLAGS])
AC_SUBST([HARDENING_CFLAGS])
AC_SUBST([HARDENING_LDFLAGS])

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
  Packed files              $archives
  Pushing to Pyroscope      $push
  Intel PT                  $intel_pt
  Arm CoreSight             $coresight
  BPF                       $bpf
  Seccomp filter            $seccomp
  Hardening                 $hardening
  make check                $tests
])
