package sqlite

import "golang.org/x/sys/unix"

func onNetwork(path string) bool {
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, lustre, gpfs:
		return true
	}
	return false
}
