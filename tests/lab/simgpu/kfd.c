// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /sys/class/kfd, which is all that a monitor can see of ROCm's processes. */
#include <drm/drm_ioctl.h>
#include <linux/kfd_ioctl.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>

#include "simgpu.h"
#include "tree.h"

#define MAX_GPUS 8

/* A card in the topology. Node 0 is the CPU, so GPU n is node n + 1. */
struct kfd_node {
	struct tree tree;
	u32 id; /* 0: the slot is free */
};

/* What one process does on one GPU. */
struct kfd_usage {
	struct list_head queues; /* under usage_lock */
};

struct process_queue_manager {
	struct kfd_process *process;
};

struct kfd_process {
	struct list_head link;
	pid_t pid;
	struct tree tree;
	struct kobject *queues_dir;
	struct ida queue_ids;
	struct process_queue_manager pqm;
	struct kfd_usage usage[MAX_GPUS];
};

/* A file that has submitted a bypass job. */
struct kfd_queue {
	struct list_head link;
	struct kfd_process *process;
	struct simgpu_client *client;
	struct tree tree;
	int id;
};

/* Files are removed under kfd_lock, which waits for their readers, so those need another lock. */
static DEFINE_MUTEX(kfd_lock);
static DEFINE_SPINLOCK(usage_lock);

static LIST_HEAD(processes);
static struct kfd_node nodes[MAX_GPUS];
static struct class kfd_class = { .name = "kfd" };
static struct device *kfd_device;
static struct tree kfd_tree;
static struct kobject *proc_dir, *nodes_dir;

static bool kfd_keeps_processes;
module_param(kfd_keeps_processes, bool, 0444);
MODULE_PARM_DESC(kfd_keeps_processes, "KFD still lists a process that has destroyed its queues");

/* These have the names and arguments of amdgpu's own, and exist only to be probed. */
#define PROBED(name, ...)                                    \
	static __attribute__((noipa)) void name(__VA_ARGS__) \
	{                                                    \
	}

PROBED(kfd_ioctl_create_queue, struct file *file, struct kfd_process *process, void *arguments)
PROBED(pqm_create_queue, struct process_queue_manager *pqm, struct kfd_node *node)
PROBED(pqm_destroy_queue, struct process_queue_manager *pqm, unsigned int id)
PROBED(kfd_process_dequeue_from_all_devices, struct kfd_process *process)
PROBED(kfd_process_evict_queues, struct kfd_process *process, u32 trigger)
PROBED(kfd_process_restore_queues, struct kfd_process *process)

/* Writing a trigger's number evicts every process, and -1 restores them. Their jobs go on. */
static int set_eviction(const char *text, const struct kernel_param *parameter)
{
	struct kfd_process *process;
	int trigger, err = kstrtoint(text, 10, &trigger);

	if (err)
		return err;
	mutex_lock(&kfd_lock);
	list_for_each_entry(process, &processes, link) {
		if (trigger < 0)
			kfd_process_restore_queues(process);
		else
			kfd_process_evict_queues(process, trigger);
	}
	mutex_unlock(&kfd_lock);
	return 0;
}

static const struct kernel_param_ops eviction_ops = { .set = set_eviction };
module_param_cb(kfd_evict, &eviction_ops, NULL, 0200);

static u64 read_vram(void *data)
{
	struct kfd_usage *usage = data;
	struct kfd_queue *queue;
	u64 bytes = 0;

	spin_lock(&usage_lock);
	list_for_each_entry(queue, &usage->queues, link)
		bytes += READ_ONCE(queue->client->vram_bytes);
	spin_unlock(&usage_lock);
	return bytes;
}

static u64 read_occupancy(void *data)
{
	struct kfd_usage *usage = data;
	struct kfd_queue *queue;
	bool executing = false;

	spin_lock(&usage_lock);
	list_for_each_entry(queue, &usage->queues, link)
		executing |= READ_ONCE(queue->client->engine_busy[SIMGPU_ENGINE_BYPASS].active);
	spin_unlock(&usage_lock);
	return executing ? SIMGPU_COMPUTE_UNITS : 0;
}

static void add_usage_files(struct kfd_process *process, struct kobject *dir, int gpu)
{
	struct tree *tree = &process->tree;
	u32 gpu_id = nodes[gpu].id;
	struct kobject *stats;
	char name[16];

	snprintf(name, sizeof(name), "vram_%u", gpu_id);
	simgpu_tree_number(tree, dir, name, read_vram, &process->usage[gpu]);
	snprintf(name, sizeof(name), "sdma_%u", gpu_id);
	simgpu_tree_text(tree, dir, name, "0\n");
	stats = simgpu_tree_dir(tree, dir, "stats_%u", gpu_id);
	simgpu_tree_number(tree, stats, "cu_occupancy", read_occupancy, &process->usage[gpu]);
	simgpu_tree_text(tree, stats, "evicted_ms", "0\n");
}

static void process_free_if_unused(struct kfd_process *process)
{
	if (!ida_is_empty(&process->queue_ids))
		return;
	kfd_process_dequeue_from_all_devices(process);
	simgpu_tree_remove(&process->tree);
	list_del(&process->link);
	kfree(process);
}

static struct kfd_process *find_or_add_process(pid_t pid)
{
	struct kfd_process *process;
	struct kobject *dir;

	list_for_each_entry(process, &processes, link) {
		if (process->pid == pid)
			return process;
	}

	process = kzalloc(sizeof(*process), GFP_KERNEL);
	if (!process)
		return NULL;
	process->pid = pid;
	process->pqm.process = process;
	ida_init(&process->queue_ids);
	list_add(&process->link, &processes);

	simgpu_tree_init(&process->tree);
	dir = simgpu_tree_dir(&process->tree, proc_dir, "%d", pid);
	process->queues_dir = simgpu_tree_dir(&process->tree, dir, "queues");
	/* As in KFD, there are files for every GPU, whether the process uses it or not. */
	for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
		INIT_LIST_HEAD(&process->usage[gpu].queues);
		if (nodes[gpu].id)
			add_usage_files(process, dir, gpu);
	}
	if (!process->tree.err)
		return process;
	process_free_if_unused(process);
	return NULL;
}

static int add_queue(struct kfd_process *process, struct simgpu_client *client)
{
	struct kfd_node *node = client->card->kfd_node;
	struct kfd_queue *queue;
	struct kobject *dir;
	int err;

	kfd_ioctl_create_queue(NULL, process,
			       &(struct kfd_ioctl_create_queue_args){ .gpu_id = node->id });
	pqm_create_queue(&process->pqm, node);
	queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	if (!queue)
		return -ENOMEM;
	queue->process = process;
	queue->client = client;
	queue->id = ida_alloc(&process->queue_ids, GFP_KERNEL);
	if (queue->id < 0) {
		err = queue->id;
		goto err_free;
	}

	simgpu_tree_init(&queue->tree);
	dir = simgpu_tree_dir(&queue->tree, process->queues_dir, "%d", queue->id);
	/* KFD ends none of these with a newline. */
	simgpu_tree_text(&queue->tree, dir, "gpuid", "%u", node->id);
	simgpu_tree_text(&queue->tree, dir, "type", "0");
	simgpu_tree_text(&queue->tree, dir, "size", "%u", SZ_1M);
	err = queue->tree.err;
	if (err)
		goto err_remove_files;

	spin_lock(&usage_lock);
	list_add(&queue->link, &process->usage[node - nodes].queues);
	spin_unlock(&usage_lock);
	client->kfd_queue = queue;
	return 0;

err_remove_files:
	simgpu_tree_remove(&queue->tree);
	ida_free(&process->queue_ids, queue->id);
err_free:
	kfree(queue);
	return err;
}

/* Lists @client as a queue of the calling process, unless it is listed already. */
int simgpu_kfd_add_client(struct simgpu_client *client)
{
	struct kfd_process *process;
	int err = 0;

	mutex_lock(&kfd_lock);
	if (!client->card->kfd_node) {
		err = -ENODEV;
	} else if (!client->kfd_queue) {
		process = find_or_add_process(task_tgid_nr(current));
		err = process ? add_queue(process, client) : -ENOMEM;
		if (process)
			process_free_if_unused(process);
	}
	mutex_unlock(&kfd_lock);
	return err;
}

void simgpu_kfd_remove_client(struct simgpu_client *client)
{
	struct kfd_queue *queue = client->kfd_queue;

	if (!queue)
		return;

	mutex_lock(&kfd_lock);
	pqm_destroy_queue(&queue->process->pqm, queue->id);
	spin_lock(&usage_lock);
	list_del(&queue->link);
	spin_unlock(&usage_lock);
	simgpu_tree_remove(&queue->tree);
	ida_free(&queue->process->queue_ids, queue->id);
	if (!kfd_keeps_processes)
		process_free_if_unused(queue->process);
	mutex_unlock(&kfd_lock);
	kfree(queue);
}

static int add_node(struct simgpu_card *card, struct kfd_node *node)
{
	struct pci_dev *pdev = to_pci_dev(card->drm.dev);
	u32 gpu_id = 40000 + pci_dev_id(pdev);
	struct kobject *dir;
	int err;

	simgpu_tree_init(&node->tree);
	node->tree.device = MKDEV(DRM_MAJOR, card->drm.render->index);
	dir = simgpu_tree_dir(&node->tree, nodes_dir, "%td", node - nodes + 1);
	simgpu_tree_text(&node->tree, dir, "gpu_id", "%u\n", gpu_id);
	simgpu_tree_text(&node->tree, dir, "properties",
			 "cpu_cores_count 0\nsimd_count %u\nsimd_per_cu 2\nwave_front_size 32\n"
			 "gfx_target_version 100300\nvendor_id %u\ndevice_id %u\nlocation_id %u\n"
			 "domain %d\ndrm_render_minor %d\n",
			 2 * SIMGPU_COMPUTE_UNITS, pdev->vendor, pdev->device, pci_dev_id(pdev),
			 pci_domain_nr(pdev->bus), card->drm.render->index);
	err = node->tree.err;
	if (err) {
		simgpu_tree_remove(&node->tree);
		return err;
	}
	node->id = gpu_id;
	card->kfd_node = node;
	return 0;
}

int simgpu_kfd_add_card(struct simgpu_card *card)
{
	int err = -ENOSPC;

	if (!kfd_device)
		return 0;

	mutex_lock(&kfd_lock);
	for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
		if (!nodes[gpu].id) {
			err = add_node(card, &nodes[gpu]);
			break;
		}
	}
	mutex_unlock(&kfd_lock);
	return err;
}

void simgpu_kfd_remove_card(struct simgpu_card *card)
{
	if (!card->kfd_node)
		return;

	mutex_lock(&kfd_lock);
	simgpu_tree_remove(&card->kfd_node->tree);
	card->kfd_node->id = 0;
	card->kfd_node = NULL;
	mutex_unlock(&kfd_lock);
}

int simgpu_kfd_init(void)
{
	struct kobject *topology, *cpu;
	int err;

	if (simgpu_model->driver != SIMGPU_AMDGPU)
		return 0;

	err = class_register(&kfd_class);
	if (err)
		return err;
	kfd_device = device_create(&kfd_class, NULL, 0, NULL, "kfd");
	if (IS_ERR(kfd_device)) {
		class_unregister(&kfd_class);
		return PTR_ERR(kfd_device);
	}

	simgpu_tree_init(&kfd_tree);
	proc_dir = simgpu_tree_dir(&kfd_tree, &kfd_device->kobj, "proc");
	topology = simgpu_tree_dir(&kfd_tree, &kfd_device->kobj, "topology");
	nodes_dir = simgpu_tree_dir(&kfd_tree, topology, "nodes");
	cpu = simgpu_tree_dir(&kfd_tree, nodes_dir, "0");
	simgpu_tree_text(&kfd_tree, cpu, "gpu_id", "0\n");
	simgpu_tree_text(&kfd_tree, cpu, "properties",
			 "cpu_cores_count %u\nsimd_count 0\ndrm_render_minor 0\n",
			 num_online_cpus());
	err = kfd_tree.err;
	if (err)
		simgpu_kfd_exit();
	return err;
}

void simgpu_kfd_exit(void)
{
	struct kfd_process *process, *next;

	if (!kfd_device)
		return;
	list_for_each_entry_safe(process, next, &processes, link)
		process_free_if_unused(process);
	simgpu_tree_remove(&kfd_tree);
	device_unregister(kfd_device);
	class_unregister(&kfd_class);
}
