// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The kernel fields that the file programs read. libbpf relocates each against the running kernel.
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
  __u32 hash;
  __u32 len;
  const unsigned char* name;
};

struct super_block {
  __u32 s_dev;
  unsigned long s_flags;
  unsigned long s_magic;
  struct dentry* s_root;
};

struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
};

struct dentry {
  struct dentry* d_parent;
  struct qstr d_name;
  struct inode* d_inode;
  struct super_block* d_sb;
};

struct path {
  struct dentry* dentry;
};

struct file {
  struct path f_path;
  struct inode* f_inode;
  unsigned int f_flags;
  unsigned int f_mode;
  void* private_data;
};

struct iattr {
  unsigned int ia_valid;
};

struct kernfs_node {
  __u64 id;
};

struct cgroup {
  struct kernfs_node* kn;
};

struct css_set {
  struct cgroup* dfl_cgrp;
};

struct task_struct {
  struct css_set* cgroups;
  const struct cred* cred;
  const struct cred* real_cred;
  struct task_struct* real_parent;
};

struct sock_cgroup_data {
  struct cgroup* cgroup;
};

struct sock {
  struct sock_cgroup_data sk_cgrp_data;
};

struct socket {
  struct sock* sk;
};

struct unix_sock {
  struct path path;
};

#pragma clang attribute pop

// Came with the change by which an LSM program still runs while another run of it is preempted on the same CPU.
struct bpf_prog {};
struct bpf_tramp_run_ctx {};
typedef __u64 (*bpf_trampoline_enter_t)(struct bpf_prog* program, struct bpf_tramp_run_ctx* context);

enum {
  FMODE_WRITE = 0x2,
  FMODE_PATH = 0x4000,
  FMODE_CREATED = 0x100000,
  O_ACCMODE = 03,
  O_TRUNC = 01000,
  ATTR_SIZE = 1 << 3,
  SB_KERNMOUNT = 1 << 22,
  AF_UNIX = 1,
};
