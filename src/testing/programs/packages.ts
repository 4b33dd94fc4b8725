export type Program =
  'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kubectl' | 'helm' | 'helm3' | 'prometheus';

/** Programs that are fetched together. */
export interface Package {
  /** Its folder in the cache. */
  id: string;
  programs: readonly Program[];
  condaSpecs: readonly string[];
  /** The project whose own releases can stand in for conda-forge. */
  project?: 'kubernetes' | 'etcd';
}

export function packageOf(program: Program, kubernetesVersion: string): Package {
  switch (program) {
    case 'etcd':
      return { id: 'etcd', programs: ['etcd'], condaSpecs: ['etcd'], project: 'etcd' };
    case 'kube-apiserver':
    case 'kube-controller-manager':
    case 'kubectl':
      return {
        id: `kubernetes-${kubernetesVersion}`,
        programs: ['kube-apiserver', 'kube-controller-manager', 'kubectl'],
        condaSpecs: [`kubernetes-server=${kubernetesVersion}`, `kubernetes-client=${kubernetesVersion}`],
        project: 'kubernetes',
      };
    case 'helm':
      return { id: 'helm', programs: ['helm'], condaSpecs: ['kubernetes-helm'] };
    case 'helm3':
      return { id: 'helm-3', programs: ['helm'], condaSpecs: ['kubernetes-helm=3'] };
    case 'prometheus':
      return { id: 'prometheus', programs: ['prometheus'], condaSpecs: ['prometheus'] };
  }
}
