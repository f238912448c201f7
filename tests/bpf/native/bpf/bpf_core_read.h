/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for libbpf's header. With nothing to relocate, the types of bpf/compat.bpf.h are the
 * kernel's. */
#ifndef NATIVE_BPF_CORE_READ_H
#define NATIVE_BPF_CORE_READ_H

#define bpf_core_field_exists(member)	    1
#define bpf_core_type_size(type)	    sizeof(type)
#define bpf_core_enum_value(type, name)	    name
#define bpf_core_field_offset(type, member) offsetof(type, member)

#define NATIVE_READ1(pointer, member)                                                            \
	({                                                                                       \
		__typeof__((pointer)->member) value_;                                            \
		bpf_probe_read_kernel((void *)&value_, sizeof(__typeof__(value_)),               \
				      (const void *)((__u64)(pointer) +                          \
						     offsetof(__typeof__(*(pointer)), member))); \
		value_;                                                                          \
	})
#define NATIVE_READ2(pointer, first, second)	NATIVE_READ1(NATIVE_READ1(pointer, first), second)
#define NATIVE_CHOOSE(first, second, name, ...) name
#define BPF_CORE_READ(pointer, ...) \
	NATIVE_CHOOSE(__VA_ARGS__, NATIVE_READ2, NATIVE_READ1, )(pointer, __VA_ARGS__)

#endif
