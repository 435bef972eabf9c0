/* How a BPF program reads the current task's files and sockets: first what identifies them, and then their names. */
#pragma once

#include <linux/magic.h>

#include "events/bpf/causes.h"
#include "events/bpf/resources.h"
#include "events/bpf/target.bpf.h"

enum {
	MAX_PATH_SIZE = 4096,
	MAX_PART_SIZE = 256,
	MAX_PATH_STEPS = 40, /* directories and mounts */
	EMBEDDED_FILES = 64, /* NR_OPEN_DEFAULT */
	SUN_PATH_SIZE = 108,
	PIDFS_MAGIC_NUMBER = 0x50494446,
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10
};

/* The upper four bits of an inode's mode. */
enum inode_type {
	INODE_FIFO = 1,
	INODE_CHARACTER_DEVICE = 2,
	INODE_DIRECTORY = 4,
	INODE_BLOCK_DEVICE = 6,
	INODE_REGULAR = 8,
	INODE_SOCKET = 12
};

struct super_block {
	unsigned long s_magic;
} RELOCATED;

struct inode {
	uint16_t i_mode;
	unsigned long i_ino;
	uint32_t i_generation, i_rdev;
	struct super_block *i_sb;
} RELOCATED;

struct qstr {
	uint64_t hash_len;
	const unsigned char *name;
} RELOCATED;

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
} RELOCATED;

struct vfsmount {
	struct dentry *mnt_root;
} RELOCATED;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
} RELOCATED;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} RELOCATED;

struct file {
	struct path f_path;
	void *private_data;
} RELOCATED;

struct fdtable {
	uint32_t max_fds;
	struct file **fd;
} RELOCATED;

struct files_struct {
	struct fdtable *fdt, fdtab;
	struct file *fd_array[1];
} RELOCATED;

struct fs_struct {
	struct path root, pwd;
} RELOCATED;

struct task_struct___files {
	struct fs_struct *fs;
	struct files_struct *files;
} RELOCATED;

struct in6_addr {
	uint8_t bytes[16];
};

struct sock_common {
	uint32_t skc_daddr, skc_rcv_saddr, skc_portpair;
	uint16_t skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} RELOCATED;

struct sock {
	uint16_t sk_protocol;
} RELOCATED;

struct socket {
	struct sock *sk;
} RELOCATED;

struct sockaddr_un {
	char sun_path[SUN_PATH_SIZE];
} RELOCATED;

struct unix_address {
	int32_t len;
	struct sockaddr_un name[1];
} RELOCATED;

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
} RELOCATED;

/* The kernel's struct path, without relocation. */
struct place {
	struct vfsmount *mount;
	struct dentry *dentry;
};

/*
 * All that is known of a file while it is being read. The verifier does not follow values through a map, so keeping
 * them here lets it check each part of the code once, and lets addresses be hashed.
 */
struct file_scratch {
	uint64_t id;
	struct file **table, *file;
	struct place place, root;
	struct dentry *parent;
	struct inode *inode;
	struct unix_address *address;
	struct resource_name name;
	char overflow[MAX_PART_SIZE]; /* takes the end of a part that does not fit into the name */
	char argument[MAX_PATH_SIZE];
};

/* Reads a member straight into its place, which is zeroed if the read fails. */
#define READ_INTO(to, from) bpf_probe_read_kernel(&(to), sizeof(to), &(from))

static __always_inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/*
 * A small table of descriptors is part of its files_struct, and can be read without a call into the kernel. The
 * verifier allows that only at a constant offset, so each bit of the descriptor takes a branch.
 */
static __always_inline struct file *embedded_file(const struct files_struct *files, uint32_t fd)
{
	struct file *const *slot = (const void *)((const uint8_t *)files + bpf_core_field_offset(files->fd_array));

#pragma unroll
	for (uint32_t bit = 1; bit < EMBEDDED_FILES; bit *= 2)
		if (fd & bit) {
			slot += bit;
			barrier_var(slot);
		}
	return *slot;
}

/* Sets `file` and `place`, and returns whether the descriptor is open. */
static __always_inline bool find_file(struct file_scratch *scratch, uint32_t fd)
{
	const struct files_struct *const files = ((struct task_struct___files *)bpf_get_current_task_btf())->files;
	const struct fdtable *const table = files->fdt;

	if (fd >= table->max_fds)
		return false;
	if (table == &files->fdtab) {
		struct file *const file = embedded_file(files, fd);

		scratch->file = file;
		if (!file)
			return false;
		scratch->place = (struct place){ file->f_path.mnt, file->f_path.dentry };
		barrier();
		return true;
	}
	scratch->table = table->fd;
	barrier();
	bpf_probe_read_kernel(&scratch->file, sizeof(void *), scratch->table + fd);
	return scratch->file && !READ_INTO(scratch->place, scratch->file->f_path);
}

static __always_inline void find_working_directory(struct file_scratch *scratch)
{
	const struct fs_struct *const fs = ((struct task_struct___files *)bpf_get_current_task_btf())->fs;

	scratch->place = (struct place){ fs->pwd.mnt, fs->pwd.dentry };
	barrier();
}

static __always_inline uint32_t inode_type(const struct file_scratch *scratch)
{
	struct inode *const inode = scratch->inode;

	return BPF_CORE_READ(inode, i_mode) >> 12;
}

static __always_inline void identify_socket(struct file_scratch *scratch)
{
	struct socket_ends *const ends = &scratch->name.ends;
	struct file *const file = scratch->file;
	struct socket *const socket = BPF_CORE_READ(file, private_data);
	struct sock *const sock = BPF_CORE_READ(socket, sk);
	struct sock_common *const common = (void *)sock;
	struct unix_sock *const own = (void *)sock;

	*ends = (struct socket_ends){ 0 };
	scratch->address = NULL;
	READ_INTO(ends->family, common->skc_family);
	if (ends->family == FAMILY_INET) {
		bpf_probe_read_kernel(ends->local, sizeof(uint32_t), &common->skc_rcv_saddr);
		bpf_probe_read_kernel(ends->remote, sizeof(uint32_t), &common->skc_daddr);
	} else if (ends->family == FAMILY_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		READ_INTO(ends->local, common->skc_v6_rcv_saddr);
		READ_INTO(ends->remote, common->skc_v6_daddr);
	} else {
		if (ends->family == FAMILY_UNIX && bpf_core_field_exists(own->addr) &&
		    !READ_INTO(scratch->address, own->addr) && !scratch->address)
			READ_INTO(scratch->address, ((struct unix_sock *)BPF_CORE_READ(own, peer))->addr);
		scratch->id = mix(scratch->id, (uint64_t)scratch->address);
		return;
	}
	bpf_probe_read_kernel(&ends->remote_port, sizeof(uint32_t), &common->skc_portpair);
	READ_INTO(ends->protocol, sock->sk_protocol);
	scratch->id = mix(mix(scratch->id, ends->local[0]), ends->local[1]);
	scratch->id = mix(mix(scratch->id, ends->remote[0]), ends->remote[1]);
	scratch->id = mix(scratch->id, (uint32_t)ends->local_port << 16 | ends->remote_port);
}

/*
 * Mixes into `id` what the name of `place` depends on. Addresses are reused, but hardly with the same inode too. The
 * directories above may be renamed unseen, so a path gets a new id every second.
 */
static __always_inline void identify_place(struct file_scratch *scratch, uint64_t now_ns)
{
	const struct fs_struct *const fs = ((struct task_struct___files *)bpf_get_current_task_btf())->fs;
	struct dentry *const dentry = scratch->place.dentry;

	READ_INTO(scratch->parent, dentry->d_parent);
	READ_INTO(scratch->inode, dentry->d_inode);
	READ_INTO(scratch->name.inode, scratch->inode->i_ino);
	scratch->id = mix(mix(mix(scratch->id, (uint64_t)dentry), (uint64_t)scratch->place.mount), scratch->name.inode);
	if (scratch->parent == dentry && scratch->file && inode_type(scratch) == INODE_SOCKET) {
		scratch->name.form = NAME_SOCKET;
		identify_socket(scratch);
		return;
	}

	struct inode *const inode = scratch->inode;
	scratch->root = (struct place){ fs->root.mnt, fs->root.dentry };
	scratch->id = mix(scratch->id, BPF_CORE_READ(dentry, d_name.hash_len));
	scratch->id = mix(scratch->id, now_ns >> 30 << 32 | BPF_CORE_READ(inode, i_generation));
	scratch->id = mix(mix(scratch->id, (uint64_t)scratch->parent), (uint64_t)scratch->root.dentry);
}

/* The major numbers are those of consoles, serial ports and pseudoterminals in the kernel's list of devices. */
static __always_inline bool is_terminal(uint32_t device)
{
	const uint32_t major = device >> 20;

	return major == 4 || major == 5 || (major >= 136 && major <= 143) || major == 166 || major == 188 ||
	       major == 204 || major == 229;
}

/* Sets the file type and the form of the name, after identify_place. */
static __always_inline void classify_file(struct file_scratch *scratch)
{
	struct resource_name *const name = &scratch->name;
	struct inode *const inode = scratch->inode;
	const unsigned long magic = BPF_CORE_READ(inode, i_sb, s_magic);
	const uint32_t type = inode_type(scratch);

	if (magic == ANON_INODE_FS_MAGIC || magic == PIDFS_MAGIC_NUMBER) {
		name->form = magic == ANON_INODE_FS_MAGIC ? NAME_ANONYMOUS : NAME_PIDFD;
		name->file_type = OPEN_FILE_ANONYMOUS;
	} else if (type == INODE_FIFO) {
		name->form = magic == PIPEFS_MAGIC ? NAME_PIPE : NAME_PATH;
		name->file_type = OPEN_FILE_PIPE;
	} else if (type == INODE_SOCKET) {
		name->file_type = OPEN_FILE_SOCKET;
	} else if (type == INODE_REGULAR || type == INODE_DIRECTORY || type == INODE_BLOCK_DEVICE) {
		name->file_type = OPEN_FILE_STORED;
	} else {
		name->file_type = type == INODE_CHARACTER_DEVICE && is_terminal(BPF_CORE_READ(inode, i_rdev))
		                          ? OPEN_FILE_TERMINAL
		                          : OPEN_FILE_OTHER;
	}
}

static __always_inline bool append_part(struct file_scratch *scratch, struct dentry *dentry)
{
	const unsigned char *const part = BPF_CORE_READ(dentry, d_name.name);
	uint64_t start = scratch->name.length;

	barrier_var(start);
	if (start >= RESOURCE_TEXT_SIZE)
		return false;

	/* The root of a tree that is not mounted anywhere has the name "/". */
	const long size = bpf_probe_read_kernel_str(scratch->name.text + start, MAX_PART_SIZE, part);
	if (size <= 1 || start + (uint64_t)size > RESOURCE_TEXT_SIZE || scratch->name.text[start] == '/')
		return false;
	scratch->name.length += (uint32_t)size;
	return true;
}

/* Goes up one directory or one mount, and returns whether to go on. Reaching the root clears `is_cut`. */
static __always_inline bool climb(struct file_scratch *scratch)
{
	struct vfsmount *const mounted = scratch->place.mount;
	struct dentry *const dentry = scratch->place.dentry;

	if (!(((uint64_t)dentry ^ (uint64_t)scratch->root.dentry) |
	      ((uint64_t)mounted ^ (uint64_t)scratch->root.mount))) {
		scratch->name.is_cut = false;
		return false;
	}
	if (dentry != BPF_CORE_READ(mounted, mnt_root)) {
		if (!append_part(scratch, dentry))
			return false;

		/* A file such as a memfd is its own parent. */
		READ_INTO(scratch->place.dentry, dentry->d_parent);
		scratch->name.is_cut = scratch->place.dentry != dentry;
		return scratch->name.is_cut;
	}

	struct mount *const mount = (void *)((uint8_t *)mounted - bpf_core_field_offset(struct mount, mnt));
	struct mount *const parent = BPF_CORE_READ(mount, mnt_parent);
	if (parent == mount) {
		scratch->name.is_cut = !BPF_CORE_READ(mount, mnt_ns);
		return false;
	}
	READ_INTO(scratch->place.dentry, mount->mnt_mountpoint);
	scratch->place.mount = (void *)((uint8_t *)parent + bpf_core_field_offset(struct mount, mnt));
	return true;
}

/* Appends the path of `place`, as the current task sees it. */
static __always_inline void append_path(struct file_scratch *scratch)
{
	scratch->name.is_cut = true;
	for (uint32_t i = 0; i < MAX_PATH_STEPS; i++) {
		barrier();
		if (!climb(scratch))
			break;
	}
}

static __always_inline void copy_unix_address(struct file_scratch *scratch)
{
	struct unix_address *const address = scratch->address;
	uint64_t length = (uint64_t)BPF_CORE_READ(address, len) - sizeof(uint16_t);

	/* The kernel counts a NUL that it has put after a path of the full size. */
	length = length == SUN_PATH_SIZE + 1 ? SUN_PATH_SIZE : length;
	barrier_var(length);
	if (length <= SUN_PATH_SIZE &&
	    !bpf_probe_read_kernel(scratch->name.text, (uint32_t)length,
	                           (uint8_t *)address + bpf_core_field_offset(struct unix_address, name) +
	                                   sizeof(uint16_t)))
		scratch->name.length = (uint32_t)length;
}
