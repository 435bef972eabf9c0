/*
 * How a BPF program tells whether a task is a target. The kernel's structures are declared only as far as they are
 * read; libbpf finds the fields in the running kernel's BTF.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "events/bpf/shared.h"

#define RELOCATED __attribute__((preserve_access_index))

enum {
	MAX_NAMESPACE_LEVEL = 32,
	MAX_CGROUP_LEVEL = 32
};

struct ns_common {
	uint32_t inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

struct upid {
	int32_t nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	uint32_t level;
	struct upid numbers[1];
} RELOCATED;

typedef struct {
	uint32_t val;
} RELOCATED kuid_t;

struct cred {
	kuid_t euid;
} RELOCATED;

struct mm_struct {
	unsigned long start_code, end_code, start_stack, env_end;
} RELOCATED;

struct kernfs_node {
	uint64_t id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self; /* the first member in every kernel */
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup *dfl_cgrp;
} RELOCATED;

struct task_struct {
	uint32_t __state; /* NOLINT: the kernel's name */
	int32_t pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct cred *cred;
	struct mm_struct *mm;
	struct css_set *cgroups;
} RELOCATED;

char licence_of_programs[] SEC("license") = "Dual MIT/GPL";

const volatile struct target_settings settings = { 0 };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MARK_PAGES);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, MARKS_PER_PAGE);
} marks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, STEP_COUNT);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(uint32_t));
} steps SEC(".maps");

static __always_inline struct upid *id_at_level(struct pid *ids, uint32_t level)
{
	return (void *)((uint8_t *)ids->numbers + (uint64_t)level * bpf_core_type_size(struct upid));
}

/* This is id_of for programs that make tail calls, which cannot call functions too on arm64 before Linux 6.0. */
static __always_inline int32_t inlined_id_of(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return BPF_CORE_READ(task, pid);

	struct pid *const ids = BPF_CORE_READ(task, thread_pid);
	const uint32_t deepest = BPF_CORE_READ(ids, level);
	for (uint32_t level = 1; level <= deepest && level <= MAX_NAMESPACE_LEVEL; level++) {
		struct upid *const id = id_at_level(ids, level);

		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

/* Returns the task's id in ptop's pid namespace, or 0 for the idle task and for tasks outside that namespace. */
static __noinline __attribute__((unused)) int32_t id_of(struct task_struct *task)
{
	return inlined_id_of(task);
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct cgroup *group = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (uint32_t level = 0; group && level < MAX_CGROUP_LEVEL; level++) {
		if (BPF_CORE_READ(group, kn, id) == settings.cgroup)
			return true;
		group = (void *)BPF_CORE_READ(group, self.parent);
	}
	return false;
}

static __always_inline uint8_t *mark_of(int32_t tid)
{
	const uint32_t page = (uint32_t)tid / MARKS_PER_PAGE;
	uint8_t *const marks_of_page = tid > 0 ? bpf_map_lookup_elem(&marks, &page) : NULL;

	return marks_of_page ? marks_of_page + (uint32_t)tid % MARKS_PER_PAGE : NULL;
}

static __always_inline bool is_target(struct task_struct *task, int32_t tid)
{
	if (tid <= 0 || settings.kind == TARGET_ALL)
		return tid > 0 && (!settings.cgroup || is_in_cgroup(task));

	const uint8_t *const mark = mark_of(tid);
	return (mark && *mark) ||
	       (settings.kind == TARGET_USER && BPF_CORE_READ(task, cred, euid.val) == settings.user);
}
