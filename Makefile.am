AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir) $(HARDENING_CPPFLAGS)
WARNINGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla $(WERROR)
TYPE_WARNINGS = -Wconversion -Wsign-conversion -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wwrite-strings -Wcast-qual
AM_CFLAGS = $(WARNINGS) $(TYPE_WARNINGS) $(HARDENING_CFLAGS) $(ELF_CFLAGS) $(JANSSON_CFLAGS) $(PROTOBUF_CFLAGS) \
	$(LIBBPF_CFLAGS) $(filter -I%,$(CURSES_CFLAGS)) -DNCURSES_WIDECHAR
AM_LDFLAGS = $(HARDENING_LDFLAGS)
ARFLAGS = cr
BUILT_SOURCES =
CLEANFILES =

bin_PROGRAMS = ptop
dist_man_MANS = man/ptop.1

# One library for each layer, from the top down. Each may use only those after it.
noinst_LIBRARIES = libsession.a libui.a libreport.a libprofile.a libevents.a libsymbols.a libbase.a
ptop_SOURCES = src/main.c
ptop_LDADD = $(noinst_LIBRARIES) $(CURSES_LIBS) $(JANSSON_LIBS) $(ELF_LIBS) $(IBERTY_LIBS) \
	$(LZMA_LIBS) $(ZSTD_LIBS) $(DISASSEMBLER_LIBS) $(PROTOBUF_LIBS) $(LIBBPF_LIBS)
ptop_DEPENDENCIES = $(noinst_LIBRARIES)

libsession_a_SOURCES = \
	src/attach.c src/attach.h src/batch.c src/collector.c src/collector.h src/command.c src/command.h \
	src/companions.c src/companions.h src/config_file.c src/config_file.h src/defaults.c src/defaults.h \
	src/descendants.c src/descendants.h src/edits.c src/edits.h src/extract.c src/extract.h src/extras.c \
	src/extras.h src/grouping.c src/grouping.h src/input_kind.c src/input_kind.h src/intake.c src/intake.h \
	src/lineup.c src/lineup.h src/listing.c src/live.c src/mailbox.c src/mailbox.h src/opening.c src/opening.h \
	src/option_specs.c src/options.c src/options.h src/ordering.c src/ordering.h src/output.c src/output.h \
	src/output_name.c src/output_name.h src/playback.c src/playback.h src/replace.c src/replace.h src/replay.c \
	src/replay.h src/rig.c src/rig.h src/saver.c src/saver.h src/schedule.c src/schedule.h src/session.c \
	src/session.h src/target.c src/target.h src/verbose.c src/verbose.h src/watch.c src/watch.h

libui_a_SOURCES = \
	ui/actions.c ui/actions.h ui/annotation.c ui/annotation.h ui/annotation_draw.c ui/around.c ui/call_tree.c \
	ui/calls.c ui/calls.h ui/flame.c ui/footer.c ui/header.c ui/history.c ui/history.h ui/input.c ui/meters.c \
	ui/navigate.c ui/navigate.h ui/offers.c ui/offers.h ui/outline.c ui/outline.h ui/pages.c ui/parts.h ui/pen.c \
	ui/pen.h ui/picker.c ui/picker.h ui/selection.c ui/selection.h ui/state.h ui/table.c ui/terminal.c \
	ui/terminal.h ui/totals.c ui/ui.c ui/ui.h

libreport_a_SOURCES = \
	src/report/callers.c src/report/callers.h src/report/cells.c src/report/cells.h src/report/columns.c \
	src/report/columns.h src/report/csv.c src/report/folded.c src/report/folded_read.c src/report/glyphs.c \
	src/report/glyphs.h src/report/list.c src/report/list.h src/report/progress.c src/report/progress.h \
	src/report/report.c src/report/report.h src/report/sheet.c src/report/sheet.h src/report/shorten.c \
	src/report/shorten.h src/report/svg.c src/report/svg_script.h src/report/text.c src/report/words.c \
	src/report/words.h
if HAVE_JANSSON
libreport_a_SOURCES += src/report/json.c
endif
if HAVE_PPROF
libreport_a_SOURCES += \
	src/report/pprof_code.c src/report/pprof_file.c src/report/pprof_file.h src/report/pprof_format.h \
	src/report/pprof_import.h src/report/pprof_notes_read.c src/report/pprof_notes_write.c src/report/pprof_read.c \
	src/report/pprof_samples.c src/report/pprof_write.c

# Generated code, and so without the type warnings.
noinst_LIBRARIES += libmessages.a
nodist_libmessages_a_SOURCES = src/report/pprof.pb-c.c src/report/pprof.pb-c.h
libmessages_a_CFLAGS = $(HARDENING_CFLAGS) $(PROTOBUF_CFLAGS)
BUILT_SOURCES += $(nodist_libmessages_a_SOURCES)
CLEANFILES += $(nodist_libmessages_a_SOURCES)
$(libreport_a_OBJECTS): src/report/pprof.pb-c.h
endif

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $<

libprofile_a_SOURCES = \
	src/profile/actors.c src/profile/actors.h src/profile/annotate.c src/profile/annotate.h src/profile/archive.c \
	src/profile/archive.h src/profile/audit.c src/profile/audit.h src/profile/builtins.c src/profile/builtins.h \
	src/profile/calls.h src/profile/cgroups.c src/profile/cgroups.h src/profile/choices.h src/profile/compare.c \
	src/profile/compare.h src/profile/completeness.c src/profile/completeness.h src/profile/detailing.c \
	src/profile/detailing.h src/profile/details.c src/profile/details.h src/profile/entrants.c \
	src/profile/entrants.h src/profile/expression.c src/profile/expression.h src/profile/filter.c \
	src/profile/filter.h src/profile/findings.c src/profile/findings.h src/profile/fold.c src/profile/fold.h \
	src/profile/fold_stacks.c src/profile/fold_stacks.h src/profile/groups.c src/profile/groups.h \
	src/profile/idle.c src/profile/idle.h src/profile/inclusive.c src/profile/inclusive.h src/profile/keys.c \
	src/profile/keys.h src/profile/labels.c src/profile/labels.h src/profile/leads.c src/profile/leads.h \
	src/profile/ledger.c src/profile/ledger.h src/profile/load.c src/profile/load.h src/profile/metrics.c \
	src/profile/metrics.h src/profile/order.c src/profile/order.h src/profile/paths.c src/profile/paths.h \
	src/profile/placing.c src/profile/placing.h src/profile/profile.c src/profile/profile.h src/profile/pruning.c \
	src/profile/pruning.h src/profile/query.c src/profile/query.h src/profile/ratios.c src/profile/ratios.h \
	src/profile/rows.c src/profile/rows.h src/profile/run_delays.c src/profile/run_delays.h src/profile/saved.c \
	src/profile/saved.h src/profile/scan.c src/profile/scan.h src/profile/scanner.c src/profile/scanner.h \
	src/profile/sieve.c src/profile/sieve.h src/profile/sleepers.c src/profile/sleepers.h src/profile/snapshot.c \
	src/profile/snapshot.h src/profile/split.c src/profile/split.h src/profile/stacks.c src/profile/stacks.h \
	src/profile/task_news.c src/profile/task_table.h src/profile/tasks.c src/profile/tasks.h \
	src/profile/timeline.c src/profile/timeline.h src/profile/tracing.c src/profile/tracing.h src/profile/tree.c \
	src/profile/tree.h src/profile/unsampled.c src/profile/unsampled.h src/profile/wait.h src/profile/wait_kinds.c \
	src/profile/wait_kinds.h src/profile/waits.c src/profile/waits.h

libevents_a_SOURCES = \
	events/attachments.c events/attachments.h events/attr.c events/attr.h events/backlog.c events/backlog.h \
	events/bpf/shared.h events/bpf/target_bpf.c events/bpf/target_bpf.h events/branch_filter.c \
	events/branch_filter.h events/catalog.c events/catalog.h events/clocks.c events/clocks.h events/counter.c \
	events/counter.h events/counters.c events/counters.h events/cpu_rings.c events/cpu_rings.h events/deferred.c \
	events/deferred.h events/detail.c events/detail.h events/event.c events/event.h events/features.c \
	events/features.h events/generic.c events/generic.h events/grammar.c events/grammar.h events/harvest.c \
	events/harvest.h events/histogram.c events/histogram.h events/hotplug.c events/hotplug.h events/known.c \
	events/known.h events/maker.c events/maker.h events/names.c events/names.h events/perf_events.c \
	events/perf_events.h events/perf_features.c events/perf_header.c events/perf_header.h events/perf_stream.c \
	events/perf_stream.h events/perf_tracing.c events/pmus.c events/pmus.h events/probe.c events/probe.h \
	events/reader.c events/reader.h events/readings.c events/readings.h events/record.c events/record.h \
	events/recording.c events/recording.h events/replaced.c events/replaced.h events/ring.c events/ring.h \
	events/sampler.c events/sampler.h events/singles.c events/singles.h events/sources.c events/sources.h \
	events/terms.c events/terms.h events/trace.c events/trace.h events/tracepoints.c events/tracepoints.h \
	events/trial.c events/trial.h events/tuning.c events/tuning.h events/vendor.c events/vendor.h

libsymbols_a_SOURCES = \
	symbols/access.c symbols/access.h symbols/cfi.c symbols/cfi.h symbols/cfi_expression.c \
	symbols/cfi_expression.h symbols/code_pages.c symbols/code_pages.h symbols/code_reader.h symbols/debug_file.c \
	symbols/debug_file.h symbols/debug_search.c symbols/debug_search.h symbols/debuginfod.c symbols/debuginfod.h \
	symbols/demangle.c symbols/demangle.h symbols/disassemble.c symbols/disassemble.h symbols/eh_frame.c \
	symbols/eh_frame.h symbols/elf_file.c symbols/elf_file.h symbols/embedded.c symbols/embedded.h \
	symbols/extras_job.c symbols/fetch.c symbols/frames.c symbols/frames.h symbols/held_files.c symbols/image.c \
	symbols/image.h symbols/images.c symbols/images.h symbols/inspection.c symbols/inspection.h \
	symbols/inspector.c symbols/inspector.h symbols/jit.c symbols/jit.h symbols/jit_file.c symbols/jit_file.h \
	symbols/jit_look.c symbols/jit_ranges.c symbols/jit_ranges.h symbols/kallsyms.c symbols/kallsyms.h \
	symbols/kernel_code.c symbols/kernel_code.h symbols/line_table.c symbols/line_table.h symbols/lines.c \
	symbols/lines.h symbols/listing.h symbols/loader.c symbols/loader.h symbols/locate.c symbols/locate.h \
	symbols/maps.c symbols/maps.h symbols/package.c symbols/package.h symbols/plt.c symbols/plt.h \
	symbols/recorded.h symbols/recorded_kernel.c symbols/recorded_tables.c symbols/remap.c symbols/remap.h \
	symbols/return_site.c symbols/return_site.h symbols/search.h symbols/segments.c symbols/segments.h \
	symbols/slots.c symbols/slots.h symbols/source.c symbols/source.h symbols/space.c symbols/space.h \
	symbols/split_unit.c symbols/split_unit.h symbols/study.c symbols/study.h symbols/symtab.c symbols/symtab.h \
	symbols/trouble.h symbols/unpack.c symbols/unpack.h symbols/unwind.c symbols/unwind.h symbols/x86_effects.c \
	symbols/x86_effects.h symbols/x86_frame.c symbols/x86_frame.h

libbase_a_SOURCES = \
	src/base/clock.h src/base/cpus.c src/base/cpus.h src/base/cursor.h src/base/error.c src/base/error.h \
	src/base/file.c src/base/file.h src/base/file_identity.h src/base/hash.h src/base/intern.c src/base/intern.h \
	src/base/map.c src/base/map.h src/base/notice.c src/base/notice.h src/base/radix.c src/base/radix.h \
	src/base/registers.h src/base/text.c src/base/text.h src/base/thread.c src/base/thread.h src/base/typo.c \
	src/base/typo.h src/base/util.c src/base/util.h src/base/vector.h src/base/workers.c src/base/workers.h

# The type warnings are for the source alone.
TEST_CFLAGS = $(WARNINGS) $(HARDENING_CFLAGS) $(CMOCKA_CFLAGS) -DSOURCE_DIR='"$(abs_top_srcdir)"'
UNIT_TESTS = \
	tests/unit/test_base tests/unit/test_calls tests/unit/test_disassemble tests/unit/test_event \
	tests/unit/test_histogram tests/unit/test_jit tests/unit/test_ledger tests/unit/test_manual \
	tests/unit/test_metric tests/unit/test_missing tests/unit/test_profile tests/unit/test_rates \
	tests/unit/test_ratio tests/unit/test_reader \
	tests/unit/test_report tests/unit/test_ring tests/unit/test_saved tests/unit/test_schedule \
	tests/unit/test_symbols tests/unit/test_unwind tests/unit/test_waits tests/unit/test_x86_frame
check_PROGRAMS = $(UNIT_TESTS)
tests_unit_test_base_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_calls_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_disassemble_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_event_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_histogram_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_jit_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_ledger_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_manual_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_metric_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_missing_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_profile_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_rates_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_ratio_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_reader_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_report_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_ring_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_saved_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_schedule_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_symbols_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_unwind_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_waits_CFLAGS = $(TEST_CFLAGS)
tests_unit_test_x86_frame_CFLAGS = $(TEST_CFLAGS)
TESTS = $(UNIT_TESTS)
LDADD = $(ptop_LDADD) $(CMOCKA_LIBS)
$(UNIT_TESTS): $(noinst_LIBRARIES)

EXTRA_PROGRAMS = tests/bench/machine tests/bench/unwind
tests_bench_machine_CFLAGS = $(TEST_CFLAGS)
tests_bench_machine_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=poll_until
EXTRA_tests_bench_machine_DEPENDENCIES = $(noinst_LIBRARIES)
tests_bench_unwind_CFLAGS = $(TEST_CFLAGS)
EXTRA_tests_bench_unwind_DEPENDENCIES = $(noinst_LIBRARIES)

# BENCH picks some of its parts: cost target machines growth keys intervals.
bench: ptop tests/bench/machine
	PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/bench/run.py . $(BENCH)

soak: ptop
	PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/bench/soak.py . $(SOAK_SECONDS)

include tests/fuzz/fuzz.am

check-layers:
	$(srcdir)/build-aux/check-layers $(srcdir)

check-live: ptop
	@test -n "$(PYTEST)" || { echo "pytest is missing: ./bootstrap check installs it" >&2; exit 1; }
	PTOP="$(abs_builddir)/ptop" PYTHONDONTWRITEBYTECODE=1 $(PYTEST) -q -ra -p no:cacheprovider $(PYTEST_FLAGS) \
		$(srcdir)/tests/live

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
	$(IN_CROSS) $(MAKE) -C "$(GUEST_DIR)/build" ptop tests/unit/test_event
	GUEST_DIR="$(GUEST_DIR)" PYTHONDONTWRITEBYTECODE=1 $(PYTEST) -q -ra -p no:cacheprovider $(PYTEST_FLAGS) \
		$(srcdir)/tests/guest

distclean-local:
	rm -rf _guest

check-unit: check-TESTS

# After the unit tests, so that nothing competes with the live tests' workloads for the CPUs.
check-local: check-layers check-TESTS
	$(MAKE) $(AM_MAKEFLAGS) check-live

.PHONY: bench check-guest check-layers check-live check-unit soak

EXTRA_DIST = LICENSE NEWS.md README.md bootstrap build-aux/check-layers docs src/report/pprof.proto tests/bench \
	tests/fixtures $(FUZZ_FILES) tests/guest tests/live \
	tests/workloads tests/unit/bench.h tests/unit/own_stack.h tests/unit/random_profile.h \
	tests/unit/records.h tests/unit/unit.h

include events/bpf/bpf.am
include build-aux/install.am
