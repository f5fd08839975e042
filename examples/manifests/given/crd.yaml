apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.example.com
spec:
  group: example.com
  names: { kind: App, plural: apps, singular: app }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [content]
              properties:
                content: { type: string }
            status:
              type: object
              nullable: true
              properties:
                published: { type: string, nullable: true }
