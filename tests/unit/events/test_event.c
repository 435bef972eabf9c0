/* Tests event names and their grammar against fake machines. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sys/stat.h>

#include "events/parse/grammar.h"
#include "events/parse/tracepoints.h"
#include "events/probe/attr.h"
#include "events/record/raw_stack.h"
#include "src/base/text.h"
#include "tests/unit/events/hybrid.h"

static const struct pmus none;

static void write_file(const char *root, const char *name, const char *text)
{
	AUTO_FREE char *path = easprintf("%s/bus/event_source/devices/%s", root, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}

	AUTO_FCLOSE FILE *file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

#define HYBRID_TEST(name)                                                                                              \
	static void name##_body(const struct pmus *pmus);                                                              \
	TEST(name)                                                                                                     \
	{                                                                                                              \
		with_hybrid(name##_body);                                                                              \
	}                                                                                                              \
	static void name##_body(const struct pmus *pmus)

static void with_hybrid(void (*test)(const struct pmus *pmus))
{
	char root[] = "/tmp/ptop-sysfs-XXXXXX";
	struct pmus pmus;

	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(hybrid_files); i++)
		write_file(root, hybrid_files[i][0], hybrid_files[i][1]);
	pmus_load(&pmus, root);
	test(&pmus);
	pmus_deinit(&pmus);
	assert_int_equal(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static struct event parsed(const struct pmus *pmus, const char *text)
{
	struct event event;
	struct error error;

	if (!event_parse(pmus, text, &event, &error))
		fail_msg("%s", error.message);
	return event;
}

/*
 * Returns the event's attr on a machine where the kernel may be sampled. Its type is UINT32_MAX if the core lacks it.
 */
static struct perf_event_attr attr_on(const struct pmus *pmus, const char *text, const char *core)
{
	const struct features features = { .has[FEATURE_KERNEL] = true };
	const struct event event = parsed(pmus, text);
	const struct encoding *const encoding = event_encoding_on(&event, core ? pmus_find(pmus, core) : NULL);

	return encoding ? attr_for_event(&event, encoding, &features) : (struct perf_event_attr){ .type = UINT32_MAX };
}

static struct perf_event_attr attr_of(const char *text)
{
	return attr_on(&none, text, NULL);
}

static void assert_names(const struct pmus *pmus, const char *text, const char *expected)
{
	event_vector events = { 0 };
	struct error error;
	char names[512] = "";

	if (!events_parse(pmus, text, &events, &error))
		fail_msg("%s", error.message);
	vector_for_each(event, &events)
		text_append(names, sizeof(names), "%s%s", *names ? " " : "", event->name);
	assert_string_equal(names, expected);
	vector_deinit(&events);
}

/* A `position` of 0 means that the position is not checked. */
static void assert_refused(const struct pmus *pmus, const char *text, const char *cause, int position)
{
	AUTO_FREE char *mark = easprintf("^ position %d", position);
	event_vector events = { 0 };
	struct error error;

	assert_false(events_parse(pmus, text, &events, &error));
	assert_int_equal(error.kind, ERROR_USAGE);
	assert_contains(error.message, cause);
	if (position)
		assert_string_equal(strrchr(error.message, '^'), mark);
	vector_deinit(&events);
}

TEST(names_take_any_letter_case_spaces_and_line_ends)
{
	assert_names(&none, " Cache-Misses : U @ F99 ", "cache-misses:u");
	assert_names(&none, "l1-DCACHE-load-misses,,R1A8:k,\r\n CS\r\n\r\nfaults,",
	             "L1-dcache-load-misses r1a8:k cs faults");
	assert_names(&none, " { CYCLES:PP , instructions } : u , cpu-clock / Period = 9 / ",
	             "cycles:upp instructions:u cpu-clock");
	assert_names(&none, "cycles/name='a, b/c'/u,cycles/name=B/", "a, b/c B");
}

TEST(generic_cache_and_raw_events_have_the_codes_of_the_kernel)
{
	assert_int_equal(attr_of("cache-misses").type, PERF_TYPE_HARDWARE);
	assert_int_equal(attr_of("cache-misses").config, PERF_COUNT_HW_CACHE_MISSES);
	assert_int_equal(attr_of("cs").config, PERF_COUNT_SW_CONTEXT_SWITCHES);
	assert_int_equal(attr_of("L1-dcache-load-misses").type, PERF_TYPE_HW_CACHE);
	assert_int_equal(attr_of("L1-dcache-load-misses").config, 0x10000);
	assert_int_equal(attr_of("dTLB-store-misses").config, 0x10103);
	assert_int_equal(attr_of("LLC-prefetches").config, 0x202);
	assert_int_equal(attr_of("r1a8:u").type, PERF_TYPE_RAW);
	assert_int_equal(attr_of("r1a8:u").config, 0x1a8);
}

TEST(modifiers_leave_out_what_they_do_not_name)
{
	const struct perf_event_attr all = attr_of("cycles"), user = attr_of("cycles:u"), both = attr_of("cycles:ku");

	assert_false(all.exclude_user || all.exclude_kernel || all.exclude_hv || all.exclude_guest || all.exclude_host);
	assert_true(!user.exclude_user && user.exclude_kernel && user.exclude_hv && !user.exclude_guest);
	assert_true(!both.exclude_user && !both.exclude_kernel && both.exclude_hv);
	assert_true(attr_of("cycles:h").exclude_user && !attr_of("cycles:h").exclude_hv);
	assert_true(attr_of("cycles:G").exclude_host && !attr_of("cycles:G").exclude_kernel);
	assert_true(attr_of("cycles:H").exclude_guest && !attr_of("cycles:H").exclude_host);
	assert_int_equal(parsed(&none, "cycles:upp").modifiers.precision, 2);
	assert_true(parsed(&none, "cycles:P").modifiers.most_precise);
}

TEST(each_event_can_have_its_own_rate)
{
	event_vector events = { 0 };
	struct error error;

	assert_true(
		events_parse(&none, "r1@101,r2@f99,r3/period=0x10/,r4/freq=7/u,{r5,r6@3}@5,{r7,r8}", &events, &error));
	assert_int_equal(events.items[0].rate.period, 101);
	assert_int_equal(events.items[1].rate.frequency, 99);
	assert_int_equal(events.items[2].rate.period, 16);
	assert_int_equal(events.items[3].rate.frequency, 7);
	assert_int_equal(events.items[4].rate.period, 5);
	assert_int_equal(events.items[5].rate.period, 3);
	assert_true(!events.items[3].braces && events.items[4].braces &&
	            events.items[4].braces == events.items[5].braces);
	assert_true(events.items[6].braces == events.items[7].braces &&
	            events.items[6].braces != events.items[5].braces);
	vector_deinit(&events);
}

/* The codes are those of the vendors' manuals. libpfm4 knows only the architecture that it was built for. */
TEST(libpfm_names_of_intel_amd_and_arm_are_encoded)
{
#if defined(__x86_64__) || defined(__i386__)
	assert_int_equal(attr_of("skl::MEM_LOAD_RETIRED.L3_MISS").type, PERF_TYPE_RAW);
	assert_int_equal(attr_of("skl::MEM_LOAD_RETIRED.L3_MISS").config & 0xffff, 0x20d1);
	assert_int_equal(attr_of("skl::UOPS_ISSUED:ANY:c=1:i").config & 0xff80ffff, 0x0180010e);
	assert_int_equal(attr_of("amd64_fam19h_zen3::RETIRED_INSTRUCTIONS").config & 0xffff, 0xc0);
	assert_int_equal(attr_of("amd64_fam17h_zen2::RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED").config & 0xffff, 0xc3);
	assert_names(&none, "SKL::mem_load_retired.l3_miss:UPP", "skl::MEM_LOAD_RETIRED.L3_MISS:upp");
	assert_refused(&none, "skl::MEM_LOAD_RETIRED.L9_MISS", "libpfm4 refuses", 1);
#elif defined(__aarch64__)
	assert_int_equal(attr_of("arm_ac57::L1D_CACHE_REFILL").type, PERF_TYPE_RAW);
	assert_int_equal(attr_of("arm_ac57::L1D_CACHE_REFILL").config, 0x03);
	assert_int_equal(attr_of("arm_n1::STALL_BACKEND").config, 0x24);
	assert_names(&none, "ARM_AC53::inst_retired:U", "arm_ac53::INST_RETIRED:u");
#else
	skip_without("x86 or arm64");
#endif
}

/* The codes are those of Intel's tables. */
TEST(codes_that_libpfm4_has_wrong_are_corrected)
{
#if defined(__x86_64__) || defined(__i386__)
	static const struct {
		const char *name;
		uint64_t code;
	} cases[] = {
		{ "icl::TOPDOWN.BACKEND_BOUND_SLOTS", 0x2a4 },
		{ "icx::topdown.backend_bound_slots", 0x2a4 },
		{ "icl::MEM_LOAD_MISC_RETIRED.UC", 0x4d4 },
		{ "spr::TOPDOWN.BACKEND_BOUND_SLOTS", 0x2a4 },
		{ "spr::TOPDOWN.BAD_SPEC_SLOTS", 0x4a4 },
		{ "spr::TOPDOWN.BR_MISPREDICT_SLOTS", 0x8a4 },
		{ "spr::TOPDOWN.MEMORY_BOUND_SLOTS", 0x10a4 },
		{ "spr::MEM_TRANS_RETIRED.STORE_SAMPLE", 0x2cd },
		{ "spr::TOPDOWN.SLOTS", 0x400 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(attr_of(cases[i].name).config & 0xffff, cases[i].code);
#else
	skip_without("x86");
#endif
}

TEST(a_precise_sample_brings_registers_that_belong_together)
{
	const struct features everything = { .has[FEATURE_KERNEL] = true };
	struct event event = parsed(&none, "cycles:pp@f99");

	event.encodings->precision = 2;
	event.stacks = (struct call_graph){ STACKS_COPIED, MAX_COPY_BYTES };
	event.vendor = VENDOR_INTEL;

	const struct perf_event_attr intel = attr_for_event(&event, event.encodings, &everything);
	event.vendor = VENDOR_AMD;

	const struct perf_event_attr amd = attr_for_event(&event, event.encodings, &everything);
	assert_true(intel.sample_type & PERF_SAMPLE_REGS_INTR && intel.sample_regs_intr);
	assert_true(intel.sample_stack_user + 2 * KIB < UINT16_MAX && !intel.exclude_callchain_user);
	assert_false(amd.sample_type & PERF_SAMPLE_REGS_INTR || amd.exclude_callchain_user);
}

TEST(each_mistake_has_its_own_message_and_position)
{
	char many[1024] = "";

	assert_refused(&none, "cycles,cache-mises", "Did you mean 'cache-misses'?", 8);
	assert_refused(&none, "nothing-like-it", "--list-events", 1);
	assert_refused(&none, "cycles instructions", "commas", 1);
	assert_refused(&none, "page-faults, faults", "twice", 14);
	assert_refused(&none, "cs@1,cs@2", "twice", 6);
	assert_refused(&none, "r1/name=a/,r2/name=a/", "twice", 12);
	assert_refused(&none, "cycles:ux", "'x' is not a modifier", 9);
	assert_refused(&none, "cycles:pppp", "ppp", 8);
	assert_refused(&none, "cycles@0", "rate", 8);
	assert_refused(&none, "cycles/period=1/@2", "two rates", 18);
	assert_refused(&none, "cycles/umask=1/", "no term 'umask'", 8);
	assert_refused(&none, "cycles/period=1", "not closed", 7);
	assert_refused(&none, "cs,{cycles", "'{cycles' is not closed", 4);
	assert_refused(&none, "cycles}", "closes no group", 7);
	assert_refused(&none, "{a,{b}}", "nested", 4);
	assert_refused(&none, "{ }", "empty", 1);
	assert_refused(&none, " , ", "empty", 0);
	for (int i = 1; i <= MAX_ASKED_EVENTS + 1; i++)
		text_append(many, sizeof(many), "r%x,", i);
	assert_refused(&none, many, "limit of 48", 0);
	memset(many, 'x', sizeof(many) - 1);
	assert_refused(&none, many, "limit of 127", 1);
}

HYBRID_TEST(one_name_opens_on_both_types_of_core)
{
	assert_int_equal(attr_on(pmus, "cache-misses", "cpu_core").config, 4ULL << 32 | PERF_COUNT_HW_CACHE_MISSES);
	assert_int_equal(attr_on(pmus, "cache-misses", "cpu_atom").config, 10ULL << 32 | PERF_COUNT_HW_CACHE_MISSES);
	assert_int_equal(attr_on(pmus, "LLC-loads", "cpu_atom").config, 10ULL << 32 | PERF_COUNT_HW_CACHE_LL);
	assert_int_equal(attr_on(pmus, "r3c", "cpu_atom").type, 10);
	assert_int_equal(attr_on(pmus, "cpu/event=0x3c/", "cpu_atom").type, 10);
	assert_int_equal(attr_on(pmus, "MEM-LOADS", "cpu_core").config, 0x1cd);
	assert_int_equal(attr_on(pmus, "mem-loads", "cpu_atom").config, 0x5d0);
	assert_int_equal(attr_on(pmus, "cpu-clock", "cpu_atom").config, PERF_COUNT_SW_CPU_CLOCK);
}

HYBRID_TEST(an_event_of_one_type_of_core_stays_there)
{
	const struct event slots = parsed(pmus, "slots"), cycles = parsed(pmus, "cycles");

	assert_int_equal(attr_on(pmus, "cpu_atom/cycles/", "cpu_atom").config, 10ULL << 32);
	assert_int_equal(attr_on(pmus, "cpu_atom/cycles/", "cpu_core").type, UINT32_MAX);
	assert_int_equal(attr_on(pmus, "slots", "cpu_atom").type, UINT32_MAX);
	assert_true(event_partial_cores(&slots) && !event_partial_cores(&cycles));
	assert_names(pmus, "cycles,CPU_CORE/Cycles/,cpu_atom/cycles/u", "cycles cpu_core/cycles/ cpu_atom/cycles/u");
}

HYBRID_TEST(terms_go_into_the_bits_of_their_formats)
{
	assert_int_equal(attr_on(pmus, "cpu_core/EVENT=0x1A8, umask=2 ,inv/", "cpu_core").config, 0x1008002a8);
	assert_int_equal(attr_on(pmus, "cpu_core/mem-loads/", "cpu_core").config1, 3);
	assert_int_equal(attr_on(pmus, "cpu_core/ldlat=48,mem-loads/", "cpu_core").config1, 48);
	assert_int_equal(attr_on(pmus, "cpu_core/open,umask=7/", "cpu_core").config, 0x701);
	assert_int_equal(attr_on(pmus, "cpu_core/config2=5,r1a8/", "cpu_core").config2, 5);
	assert_names(pmus, "cpu_core/EVENT=0x3C,period=9/u,cpu_core/event=0x3c,name=x/u", "cpu_core/event=0x3c/u x");
	assert_refused(pmus, "cpu_core/event=0x1000/", "at most 0xfff", 10);
	assert_refused(pmus, "cpu_core/event=1,umaks=1/", "Did you mean 'umask'?", 18);
	assert_refused(pmus, "cpu_core/event=zz/", "takes a number", 10);
	assert_refused(pmus, "cpu_core/open/", "needs a value for 'umask'", 10);
	assert_refused(pmus, "cpu_core/slots,mem-loads/", "second event", 16);
	assert_refused(pmus, "cpu_cor/event=1/", "Did you mean 'cpu_core'?", 1);
	assert_refused(pmus, "mem-lods", "Did you mean 'mem-loads'?", 1);
}

HYBRID_TEST(an_uncore_name_stands_for_all_its_boxes)
{
	const struct event reads = parsed(pmus, "imc/cas_count_read/");

	assert_string_equal(reads.name, "uncore_imc/cas_count_read/");
	assert_true(event_is_uncore(&reads) && reads.encodings->pmu->boxes.count == 2);
	assert_string_equal(reads.unit, "MiB");
	assert_float_equal(event_amount(&reads, 16384), 1, 1e-9);
	assert_ptr_equal(parsed(pmus, "cas_count_read").encodings->pmu, reads.encodings->pmu);
	assert_int_equal(parsed(pmus, "uncore_imc_0/event=4/").encodings->pmu->boxes.count, 1);
	assert_refused(pmus, "clockticks", "uncore_imc/clockticks/ or uncore_ubox/clockticks/", 1);
}

HYBRID_TEST(any_text_is_parsed_or_refused_and_a_name_parses_to_itself)
{
	static const char *const pieces[] = { "cycles",   "r1a8", "cpu_core", "cpu", "mem-loads", "event=1",
		                              "period=7", "u",    "P",        "pp",  "/",         "/",
		                              "/",        ",",    ",",        ":",   "{",         "}",
		                              "@",        "f9",   " ",        "=",   "'",         "\n" };
	uint64_t seed = 1, accepted = 0;

	for (int round = 0; round < 400; round++) {
		event_vector events = { 0 };
		struct error error;
		char text[256] = "";

		text_copy(text, sizeof(text), pieces[random_below(&seed, 5)]);
		for (uint64_t left = random_below(&seed, 5); left; left--)
			text_append(text, sizeof(text), "%s", pieces[5 + random_below(&seed, ARRAY_SIZE(pieces) - 5)]);
		if (!events_parse(pmus, text, &events, &error))
			assert_true(*error.message);
		vector_for_each(event, &events) {
			assert_ptr_equal(events_find_like(&events, (struct event[]){ parsed(pmus, event->name) }),
			                 event);
			accepted++;
		}
		vector_deinit(&events);
	}
	assert_true(accepted > 50);
}

TEST(a_filter_is_checked_against_the_fields)
{
	char *names[] = { "prev_comm", "prev_pid", "common_pid" };
	const string_vector fields = { names, ARRAY_SIZE(names), ARRAY_SIZE(names) };
	struct event event = { .name = "sched:sched_switch" };
	struct error error;

	assert_true(tracepoint_add_filter(&event, "!(PREV_PID == 0) && prev_comm ~ \"a && b\"", &fields, &error));
	assert_true(tracepoint_add_filter(&event, "CPU != 1", &fields, &error));
	assert_string_equal(event.filter, "(!(prev_pid == 0) && prev_comm ~ \"a && b\") && (cpu != 1)");
	assert_false(tracepoint_add_filter(&event, "prev_pid & 1 || prev_pd == 2", &fields, &error));
	assert_contains(error.message, "Did you mean 'prev_pid'?");
	assert_contains(error.message, "position 17");
	assert_false(tracepoint_add_filter(&event, "prev_pid == 1 &&", &fields, &error));
	assert_false(tracepoint_add_filter(&event, "nothing_like_it == 1", &fields, &error));
	assert_contains(error.message, "prev_comm, prev_pid, common_pid");
}

TEST(a_fixed_period_leaves_the_period_out_of_samples)
{
	assert_false(attr_of("page-faults@101").sample_type & PERF_SAMPLE_PERIOD);
	assert_true(attr_of("page-faults@f99").sample_type & PERF_SAMPLE_PERIOD);
}

TEST(attrs_ask_only_for_what_the_kernel_has_and_permits)
{
	const struct features nothing = { 0 };
	const struct event clock = parsed(&none, "cpu-clock@f99");
	const struct perf_event_attr sampling = attr_for_event(&clock, clock.encodings, &nothing),
				     tracking = attr_for_tracking(&nothing);

	assert_true(sampling.exclude_kernel && sampling.exclude_idle);
	assert_false(sampling.sample_type & PERF_SAMPLE_CGROUP);
	assert_false(sampling.read_format & READ_FORMAT_LOST);
	assert_false(tracking.build_id || tracking.cgroup || tracking.ksymbol);
}

/* This runs before libpfm4 is initialized, so that it also encodes events for other CPU models. */
__attribute__((constructor)) static void know_every_cpu(void)
{
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(names_take_any_letter_case_spaces_and_line_ends),
	          cmocka_unit_test(generic_cache_and_raw_events_have_the_codes_of_the_kernel),
	          cmocka_unit_test(modifiers_leave_out_what_they_do_not_name),
	          cmocka_unit_test(each_event_can_have_its_own_rate),
	          cmocka_unit_test(libpfm_names_of_intel_amd_and_arm_are_encoded),
	          cmocka_unit_test(codes_that_libpfm4_has_wrong_are_corrected),
	          cmocka_unit_test(a_precise_sample_brings_registers_that_belong_together),
	          cmocka_unit_test(each_mistake_has_its_own_message_and_position),
	          cmocka_unit_test(one_name_opens_on_both_types_of_core),
	          cmocka_unit_test(an_event_of_one_type_of_core_stays_there),
	          cmocka_unit_test(terms_go_into_the_bits_of_their_formats),
	          cmocka_unit_test(an_uncore_name_stands_for_all_its_boxes),
	          cmocka_unit_test(any_text_is_parsed_or_refused_and_a_name_parses_to_itself),
	          cmocka_unit_test(a_filter_is_checked_against_the_fields),
	          cmocka_unit_test(a_fixed_period_leaves_the_period_out_of_samples),
	          cmocka_unit_test(attrs_ask_only_for_what_the_kernel_has_and_permits));
}
