AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir) $(HARDENING_CPPFLAGS)
WARNINGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla $(WERROR)
TYPE_WARNINGS = -Wconversion -Wsign-conversion -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wwrite-strings -Wcast-qual
AM_CFLAGS = $(WARNINGS) $(TYPE_WARNINGS) $(HARDENING_CFLAGS) $(ELF_CFLAGS) $(JANSSON_CFLAGS) $(PROTOBUF_CFLAGS) \
	$(LIBBPF_CFLAGS) $(SECCOMP_CFLAGS) $(filter -I%,$(CURSES_CFLAGS)) -DNCURSES_WIDECHAR
AM_LDFLAGS = $(HARDENING_LDFLAGS)
ARFLAGS = cr
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

bin_PROGRAMS = ptop
dist_man_MANS = man/ptop.1

# One library for each layer, from the top down. Each may use only those after it.
noinst_LIBRARIES = libapp.a libui.a libreport.a libprofile.a libruntimes.a libevents.a libsymbols.a libbase.a
ptop_SOURCES = src/main.c
ptop_LDADD = $(noinst_LIBRARIES) $(CURSES_LIBS) $(JANSSON_LIBS) $(ELF_LIBS) $(IBERTY_LIBS) \
	$(LZMA_LIBS) $(ZSTD_LIBS) $(DISASSEMBLER_LIBS) $(PROTOBUF_LIBS) $(LIBBPF_LIBS) $(SECCOMP_LIBS) $(IPT_LIBS)
ptop_DEPENDENCIES = $(noinst_LIBRARIES)

include src/sources.am
include ui/sources.am
include src/report/sources.am
include src/profile/sources.am
include src/runtimes/sources.am
include events/sources.am
include events/bpf/bpf.am
include symbols/sources.am
include src/base/sources.am

# The type warnings are for the source alone.
TEST_CFLAGS = $(WARNINGS) $(HARDENING_CFLAGS) $(CMOCKA_CFLAGS) -DSOURCE_DIR='"$(abs_top_srcdir)"'
include tests/unit/unit.am

EXTRA_PROGRAMS = tests/bench/fortnight tests/bench/machine tests/bench/unwind
tests_bench_fortnight_CFLAGS = $(TEST_CFLAGS)
EXTRA_tests_bench_fortnight_DEPENDENCIES = $(noinst_LIBRARIES)
tests_bench_machine_CFLAGS = $(TEST_CFLAGS)
tests_bench_machine_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=poll_until
EXTRA_tests_bench_machine_DEPENDENCIES = $(noinst_LIBRARIES)
tests_bench_unwind_CFLAGS = $(TEST_CFLAGS)
EXTRA_tests_bench_unwind_DEPENDENCIES = $(noinst_LIBRARIES)

# BENCH picks some of its parts: cost target machines growth keys calls mappings intervals python java node syscalls waits
# fortnight recorder.
bench: ptop tests/bench/fortnight tests/bench/machine
	PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/bench/run.py . $(BENCH)

soak: ptop
	PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/bench/soak.py . $(SOAK_SECONDS)

include tests/fuzz/fuzz.am

check-layers:
	$(srcdir)/build-aux/check-layers $(srcdir)

# With pytest-xdist, the tests that allow it run two at a time. loadgroup hands them out one by one, in their order.
# A sanitizer makes ptop too slow to share the CPUs.
PYTEST_WORKERS = $$(case '$(CFLAGS)' in (*-fsanitize*) exit ;; esac; $(PYTEST) -VV 2>&1 | grep -q pytest-xdist && \
	echo --numprocesses=logical --maxprocesses=2 --dist=loadgroup)
check-live: ptop
	@test -n "$(PYTEST)" || { echo "pytest is missing: ./bootstrap check installs it" >&2; exit 1; }
	PTOP="$(abs_builddir)/ptop" PYTHONDONTWRITEBYTECODE=1 $(PYTEST) -q -ra -p no:cacheprovider $(PYTEST_WORKERS) \
		$(PYTEST_FLAGS) $(srcdir)/tests/live

# Cross-built from a copy of the sources, as a tree that is configured in place cannot be built from elsewhere too.
GUEST_DIR = $(abs_builddir)/_guest
IN_CROSS = $(abs_srcdir)/tests/guest/machine "$(GUEST_DIR)/cache" cross
check-guest:
	@hash qemu-system-aarch64 aarch64-linux-gnu-gcc cpio $(PYTEST) || \
		{ echo "tools are missing: ./bootstrap check-guest installs them" >&2; exit 1; }
	$(MKDIR_P) "$(GUEST_DIR)/build"
	$(MAKE) $(AM_MAKEFLAGS) distdir distdir="$(GUEST_DIR)/source" top_distdir="$(GUEST_DIR)/source"
	cd "$(GUEST_DIR)/build" && { test -f Makefile || \
		$(IN_CROSS) ../source/configure --quiet --host=aarch64-linux-gnu $(if $(WERROR),--enable-werror); }
	$(IN_CROSS) $(MAKE) -C "$(GUEST_DIR)/build" ptop tests/unit/events/test_event
	GUEST_DIR="$(GUEST_DIR)" PYTHONDONTWRITEBYTECODE=1 $(PYTEST) -q -ra -p no:cacheprovider $(PYTEST_FLAGS) \
		$(srcdir)/tests/guest

distclean-local:
	rm -rf _guest

check-hardware: ptop
	@PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/hardware/check.py ./ptop

check-unit: check-TESTS

# After the unit tests, so that nothing competes with the live tests' workloads for the CPUs.
check-local: check-layers check-TESTS
	$(MAKE) $(AM_MAKEFLAGS) check-live

.PHONY: bench check-guest check-hardware check-layers check-live check-unit soak

EXTRA_DIST += .ci/allowed-skips CONTRIBUTING.md LICENSE NEWS.md README.md bootstrap build-aux/check-layers \
	build-aux/check-newer build-aux/install-runtimes build-aux/screenshot docs src/report/pprof/pprof.proto tests/bench tests/fixtures $(FUZZ_FILES) tests/guest \
	tests/hardware tests/live tests/workloads

include build-aux/install.am
