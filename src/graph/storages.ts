export const RECLAIM_POLICY = 'spec.persistentVolumeReclaimPolicy';

/** A cluster-scoped object that stands for stored data, and the kind in a namespace that is bound to one. */
interface Storage {
  kind: string;
  claimKind: string;
  /** The store's reference to its claim. */
  claimRef: string;
  /** The claim's field for the name of its store. */
  boundTo: string;
  policy: string;
}

export const STORAGES: Storage[] = [
  {
    kind: 'PersistentVolume',
    claimKind: 'PersistentVolumeClaim',
    claimRef: 'spec.claimRef',
    boundTo: 'spec.volumeName',
    policy: RECLAIM_POLICY,
  },
  {
    kind: 'VolumeSnapshotContent.snapshot.storage.k8s.io',
    claimKind: 'VolumeSnapshot.snapshot.storage.k8s.io',
    claimRef: 'spec.volumeSnapshotRef',
    boundTo: 'status.boundVolumeSnapshotContentName',
    policy: 'spec.deletionPolicy',
  },
];
