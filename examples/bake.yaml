# A release that goes bad after its promotion, and rolls itself back.
#
# Change the image. For ten minutes after traffic has switched, the CloudWatch alarm orders-5xx is watched. If it
# fires, the old version is brought back with nobody awake. Create the alarm first: one that is missing holds a release.
apiVersion: v1
kind: Service
metadata:
  name: orders-active
spec:
  selector: { app: orders }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: orders
  annotations:
    sluice/alarms: orders-5xx
    sluice/bake: 10m
spec:
  replicas: 4
  strategy:
    blueGreen:
      activeService: orders-active
  selector:
    matchLabels: { app: orders }
  template:
    metadata:
      labels: { app: orders }
    spec:
      containers:
        - name: orders
          image: shop/orders:red
          ports: [{ containerPort: 8080 }]
