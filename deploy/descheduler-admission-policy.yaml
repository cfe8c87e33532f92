# Confines the descheduler's right to patch pods to the edits of a surge and of steering. It needs Kubernetes 1.30.
# Name the same ServiceAccounts as in the roles. The rules are those of charts/trimtab/admission-policy.yaml.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trimtab-descheduler
spec:
  policyName: trimtab-descheduler
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trimtab-descheduler
spec:
  matchConditions:
    - name: trimtab
      expression: >-
        request.userInfo.username in
        ['system:serviceaccount:kube-system:descheduler-sa', 'system:serviceaccount:kube-system:descheduler']
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE, DELETE]}
  variables:
    - {name: pods, expression: "[dyn(oldObject), dyn(object)]"}
    - {name: labels, expression: "variables.pods.map(p, p.metadata.?labels.orValue({}))"}
    - {name: notes, expression: "variables.pods.map(p, p.metadata.?annotations.orValue({}))"}
    - {name: owners, expression: "variables.pods.map(p, p.metadata.?ownerReferences.orValue([]))"}
    - {name: gates, expression: "variables.pods.map(p, p.spec.?schedulingGates.orValue([]).map(g, g.name))"}
    - name: release
      expression: >-
        variables.notes[1][?'trimtab.io/released'].or(variables.notes[0][?'trimtab.io/released']).orValue('')
    - name: releases
      expression: >-
        'trimtab.io/released' in variables.notes[1]
        && 'pod-template-hash' in variables.labels[0] && !('pod-template-hash' in variables.labels[1])
        && variables.owners[0].exists(o, o.kind == 'ReplicaSet' && variables.release.contains(o.uid))
    - name: givesBack
      expression: "'trimtab.io/released' in variables.notes[0] && !('trimtab.io/released' in variables.notes[1])"
    - {name: surges, expression: variables.releases || variables.givesBack}
    # The autoscalers' marks come off, and the pod stays released. What they held before is the annotation's last field.
    - name: unmarks
      expression: >-
        variables.notes.all(m, 'trimtab.io/released' in m)
        && variables.release == variables.notes[0]['trimtab.io/released'].split(',"before":')[0] + '}'
    # A surge is being undone, and this is the replacement that its ReplicaSet should delete.
    - {name: surplus, expression: "variables.notes.map(m, 'trimtab.io/surplus' in m)"}
    - name: marksSurplus
      expression: "variables.surplus == [false, true] && variables.owners[0].exists(o, o.kind == 'ReplicaSet')"
    - {name: unmarksSurplus, expression: "variables.surplus == [true, false]"}
    - name: marks
      expression: >-
        {'karpenter.sh/do-not-disrupt': 'true', 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
        'controller.kubernetes.io/pod-deletion-cost': '-2147483648'}
    - name: records
      expression: "variables.notes.map(m, m[?'trimtab.io/released'].orValue('') + m[?'trimtab.io/surplus'].orValue(''))"
  validations:
    - message: trimtab may evict a pod, but not delete it
      expression: request.operation != 'DELETE'
    - message: trimtab may change nothing in a pod's spec but its own scheduling gate
      expression: >-
        variables.pods.all(p, p.spec.all(k, k == 'schedulingGates' || variables.pods[0].spec[?k] == variables.pods[1].spec[?k]))
        && variables.gates[1] in [variables.gates[0], variables.gates[0].filter(g, g != 'trimtab.io/steer')]
    - message: trimtab may change nothing in a pod's status but the nomination, while the pod is at its gate
      expression: >-
        variables.pods.all(p, p.status.all(k, (k == 'nominatedNodeName' && 'trimtab.io/steer' in variables.gates[0])
        || variables.pods[0].status[?k] == variables.pods[1].status[?k]))
    - message: trimtab may change no label but pod-template-hash, and that only in a surge
      expression: >-
        variables.labels.all(m, m.all(k, (k == 'pod-template-hash' && variables.surges)
        || variables.labels[0][?k] == variables.labels[1][?k]))
    - message: trimtab may change no annotation but its own and the marks of a surge, and those only in a surge
      expression: >-
        variables.notes.all(m, m.all(k, k in variables.marks
        || (k == 'trimtab.io/released' && (variables.surges || variables.unmarks))
        || (k == 'trimtab.io/surplus' && (variables.marksSurplus || variables.unmarksSurplus))
        || variables.notes[0][?k] == variables.notes[1][?k]))
    - message: trimtab may set a mark only in a surge that records what was there, and may put back only that
      expression: >-
        variables.marks.all(k, variables.notes[0][?k] == variables.notes[1][?k]
        || ((k.endsWith('cost') ? variables.marksSurplus : variables.releases)
        && variables.notes[1][?k].orValue('') == variables.marks[k]
        && variables.records[1].contains('"' + k + '":' + (k in variables.notes[0] ? strings.quote(variables.notes[0][k]) : 'null')))
        || ((k.endsWith('cost') ? variables.unmarksSurplus : variables.givesBack || variables.unmarks)
        && variables.notes[0][?k].orValue('') == variables.marks[k]
        && variables.records[0].contains('"' + k + '":' + (k in variables.notes[1] ? strings.quote(variables.notes[1][k]) : 'null'))))
    - message: trimtab may change no owner but the ReplicaSet and the Deployment that a surge names
      expression: >-
        variables.owners.all(each, each.all(o, (o in variables.owners[0] && o in variables.owners[1])
        || (variables.surges && o.apiVersion == 'apps/v1' && o.kind in ['ReplicaSet', 'Deployment']
        && variables.release.contains((o.kind == 'ReplicaSet' ? '"replicaSetUid":"' : '"deploymentUid":"') + o.uid + '"'))))
    - message: trimtab may change no other metadata of a pod
      expression: >-
        variables.pods.all(p, p.metadata.all(k,
        k in ['labels', 'annotations', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation']
        || variables.pods[0].metadata[?k] == variables.pods[1].metadata[?k]))
